find_package(CLI11 REQUIRED)

set(libexec ${CMAKE_INSTALL_LIBEXECDIR}/weft)
file(RELATIVE_PATH bin_to_libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/weft)

add_library(weft_cli STATIC arguments.cpp commands.cpp import_command.cpp program.cpp progress.cpp record_command.cpp)
target_link_libraries(weft_cli PUBLIC weft_output PRIVATE weft_import weft_inspect weft_launcher CLI11::CLI11)
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}"
                                            WEFT_PARQUET_PROGRAM="${bin_to_libexec}/weft-parquet")
# CLI11 is large, and runs once.
set_source_files_properties(arguments.cpp import_command.cpp record_command.cpp PROPERTIES COMPILE_OPTIONS -O1)

# weft-parquet goes without the viewer, whose HTTP library would load another OpenSSL than Arrow needs.
add_executable(weft main.cpp view_command.cpp)
target_link_libraries(weft PRIVATE weft_cli weft_viewer)
install(TARGETS weft)

if(TARGET weft_parquet)
  add_executable(weft-parquet parquet_main.cpp)
  target_link_libraries(weft-parquet PRIVATE weft_cli weft_parquet)
  set_target_properties(weft-parquet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_libexec}
                                                SKIP_BUILD_RPATH ON)
  add_dependencies(weft weft-parquet)
  install(TARGETS weft-parquet DESTINATION ${libexec})
endif()
