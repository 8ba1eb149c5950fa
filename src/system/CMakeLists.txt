find_package(Threads REQUIRED)

weft_layer(system SOURCES posix.cpp USES Threads::Threads)
target_compile_definitions(weft_system PUBLIC _FILE_OFFSET_BITS=64)
# It is a part of the keeper. See src/spool/CMakeLists.txt.
target_compile_options(weft_system PRIVATE -fno-exceptions)
