find_package(Threads REQUIRED)

weft_layer(system SOURCES posix.cpp USES Threads::Threads)
target_compile_definitions(weft_system PUBLIC _FILE_OFFSET_BITS=64)
