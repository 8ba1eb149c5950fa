# The package `weft`. pip takes the Python files by itself; the build folder gets links to them, for the tests.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)

Python_add_library(weft_python MODULE WITH_SOABI
  native/describe.cpp native/events.cpp native/following.cpp native/module.cpp native/pass.cpp native/tables.cpp
  native/writer.cpp)
target_link_libraries(weft_python PRIVATE weft_inspect weft_output weft::writer pybind11::headers)
target_compile_definitions(weft_python PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
# A RUNPATH would hide the interpreter's RPATH. Under conda, that leads to the newer C++ runtime that packages which are
# imported later need.
target_link_options(weft_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--disable-new-dtags)

set(package ${PROJECT_BINARY_DIR}/python/weft)
set_target_properties(weft_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                             INSTALL_RPATH $ORIGIN/lib UNITY_BUILD ${WEFT_UNITY})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/weft weft/*.py)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/weft/${module} ${package}/${module} SYMBOLIC)
endforeach()

# pip makes the package's folder the prefix of a whole installation. The writer stays a shared library there, so that a
# process has one even if its C++ parts or `weft record` load it too.
install(TARGETS weft_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
