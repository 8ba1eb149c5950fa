# The headers, the manual, the CMake package and the pkg-config file. Each target installs itself where it is declared.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/weft DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(WEFT_COMMAND)
  set(manual_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/weft)
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${manual_folder})
  install(DIRECTORY docs examples DESTINATION ${manual_folder} PATTERN .gitignore EXCLUDE PATTERN build EXCLUDE)
  install(DIRECTORY src/analysis/rules/tracers DESTINATION ${manual_folder}/src/analysis/rules)  # docs/rules.md links to them
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft NAMESPACE weft:: FILE weft-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_folder})

# The prefix may be chosen at install time, so weft.pc finds it from its own place.
file(RELATIVE_PATH pc_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_libraries -lweft-writer)
if(TARGET weft-reader)
  string(APPEND pc_libraries " -lweft-reader")
endif()
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
