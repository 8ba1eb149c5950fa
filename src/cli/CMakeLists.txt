find_package(CLI11 REQUIRED)

set(helpers ${CMAKE_INSTALL_LIBEXECDIR}/weft)
file(RELATIVE_PATH bin_to_helpers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/weft)

add_library(weft_cli STATIC arguments.cpp commands.cpp components.cpp import_command.cpp program.cpp progress.cpp
                            record_command.cpp self_description.cpp)
target_link_libraries(weft_cli PUBLIC weft_import weft_output PRIVATE weft_inspect weft_launcher CLI11::CLI11)
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}" WEFT_PROGRAM_TO_HELPERS="${bin_to_helpers}")
# CLI11 is large, and runs once.
target_compile_options(weft_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(weft_cli PROPERTIES UNITY_BUILD ${WEFT_UNITY})

add_executable(weft main.cpp)
target_link_libraries(weft PRIVATE weft_cli)
install(TARGETS weft)

# The program weft-NAME, to which `weft` hands over what needs that library.
function(weft_helper name library)
  add_executable(weft-${name} ${name}_main.cpp)
  target_link_libraries(weft-${name} PRIVATE weft_cli ${library})
  set_target_properties(weft-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_helpers})
  add_dependencies(weft weft-${name})
  install(TARGETS weft-${name} DESTINATION ${helpers})
endfunction()

weft_helper(view weft_viewer)

if(TARGET weft_otf2_import)
  weft_helper(otf2 weft_otf2_import)
endif()

if(TARGET weft_parquet)
  weft_helper(parquet weft_parquet)
  get_target_property(arrow_folder weft_parquet WEFT_ARROW_FOLDER)
  get_target_property(is_cached weft_parquet WEFT_ARROW_IS_CACHED)
  set_target_properties(weft-parquet PROPERTIES BUILD_RPATH ${arrow_folder} INSTALL_RPATH ${arrow_folder})
  # An Arrow from the cache of scripts/setup is in one user's home, so an installation takes a copy with all it needs.
  if(is_cached)
    set_target_properties(weft-parquet PROPERTIES INSTALL_RPATH $ORIGIN/arrow)
    install(CODE "set(from [[${arrow_folder}]])\nset(to [[${helpers}/arrow]])")
    install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/InstallArrow.cmake)
  endif()
endif()

install(FILES completion/weft.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME weft)
install(FILES completion/_weft DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET weft POST_BUILD COMMAND weft --man-page > weft.1 BYPRODUCTS weft.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
