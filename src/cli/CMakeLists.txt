find_package(CLI11 REQUIRED)

add_executable(weft arguments.cpp commands.cpp import_command.cpp main.cpp record_command.cpp)
target_link_libraries(weft PRIVATE weft_import weft_inspect weft_launcher weft_output CLI11::CLI11)
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
# CLI11 is large, and runs once.
set_source_files_properties(arguments.cpp import_command.cpp record_command.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS weft)
