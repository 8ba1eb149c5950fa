weft_layer(launcher
  SOURCES child.cpp diagnosis.cpp environment.cpp first_finding.cpp keepers.cpp record.cpp summary.cpp
  USES weft_inspect)

# The library is found from the program's own place: in the build tree, and under any prefix.
file(RELATIVE_PATH program_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
get_target_property(soversion weft-writer SOVERSION)
target_compile_definitions(weft_launcher PRIVATE WEFT_PROGRAM_TO_LIBRARIES="${program_to_libraries}"
                                                 WEFT_MPI_LIBRARY="libweft-mpi.so.${soversion}")
# For the headers that say what the two agree on.
target_include_directories(weft_launcher PRIVATE ${PROJECT_SOURCE_DIR}/src/recorder)
if(TARGET weft-mpi)
  add_dependencies(weft_launcher weft-mpi)

  # A launcher has no sanitizer's runtime.
  weft_module(weft-launchers launchers environment.cpp forwarding.cpp in_launcher.cpp)
  target_include_directories(weft-launchers PRIVATE $<TARGET_PROPERTY:weft_launcher,INCLUDE_DIRECTORIES>)
  target_link_libraries(weft-launchers PRIVATE ${CMAKE_DL_LIBS})
  target_compile_options(weft-launchers PRIVATE -fno-sanitize=all)
  target_link_options(weft-launchers PRIVATE -fno-sanitize=all)
  set_target_properties(weft-launchers PROPERTIES UNITY_BUILD ${WEFT_UNITY})
endif()
