# The front library, which programs preload or link, and beside it the modules that it loads.

set(usual_compilers mpicc mpicc.openmpi mpicc.mpich)
set(WEFT_MPI_COMPILERS "${usual_compilers}" CACHE STRING "The C compilers of the MPIs to build wrappers for")
string(COMPARE NOTEQUAL "${WEFT_MPI_COMPILERS}" "${usual_compilers}" are_named)

# It passes arguments on as words, and a 32-bit one is too small for some.
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  if(are_named AND WEFT_MPI_COMPILERS)
    message(FATAL_ERROR "WEFT_MPI_COMPILERS is set, but MPI is traced only on 64-bit systems.")
  endif()
  return()
endif()

find_package(Threads REQUIRED)
get_target_property(soversion weft-writer SOVERSION)

# weft_module(TARGET FILE_NAME SOURCE...): a library that the front library loads.
function(weft_module target name)
  add_library(${target} MODULE ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX ""
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weft)
  add_dependencies(weft-mpi ${target})
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
endfunction()

# It is loaded into shells and launchers too, so it needs no runtime of C++ or of a sanitizer. An error handler may throw
# through it. For those flags it has its own copy of the system's layer.
add_library(weft-mpi SHARED front/children.cpp front/files.cpp front/launchers.cpp front/libraries.cpp front/loading.cpp
                            front/object.cpp front/process.cpp front/recorder.cpp front/signal_stack.cpp front/tools.cpp
                            ../system/posix.cpp)
add_library(weft::mpi ALIAS weft-mpi)
target_include_directories(weft-mpi PRIVATE $<TARGET_PROPERTY:weft_system,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(weft-mpi PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Unoptimised, it would call the C++ runtime for range checks that cannot fail.
target_compile_options(weft-mpi PRIVATE -O2 -fno-sanitize=all -fno-exceptions -funwind-tables -U_GLIBCXX_ASSERTIONS
                                        -ffunction-sections)
# Programs refer to none of its symbols.
target_link_options(weft-mpi PRIVATE -fno-sanitize=all LINKER:-z,nodelete,-z,now,--as-needed,--gc-sections
                                     LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/front/exports.map
                             INTERFACE LINKER:--no-as-needed)
set_target_properties(weft-mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION ${soversion}
                                          UNITY_BUILD ${WEFT_UNITY})
install(TARGETS weft-mpi EXPORT weft)

if(WEFT_SANITIZERS MATCHES address)
  target_compile_definitions(weft-mpi PRIVATE WEFT_NEEDS_ASAN)
endif()

# What the wrappers of MPI, OpenMP's callbacks, calls on files and the sampler share.
add_library(weft-recorder SHARED context.cpp session.cpp io/files.cpp openmp/tool.cpp sampling/sampler.cpp sampling/signal.cpp
                                 stacks/frame_rules.cpp stacks/objects.cpp stacks/paths.cpp stacks/unwinder.cpp)
target_link_libraries(weft-recorder PRIVATE weft::writer Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(weft-recorder PRIVATE $<TARGET_PROPERTY:weft_system,INTERFACE_INCLUDE_DIRECTORIES>)
# It runs in a signal handler, which may have no stack for binding a symbol. See mpi/CMakeLists.txt for the last.
target_link_options(weft-recorder PRIVATE LINKER:-z,nodelete,-z,now,--disable-new-dtags
                                          LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder.map)
set_target_properties(weft-recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weft
                                               INSTALL_RPATH $ORIGIN/.. UNITY_BUILD ${WEFT_UNITY})
add_dependencies(weft-mpi weft-recorder)
install(TARGETS weft-recorder LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)

# It lies among Clang's own headers, whose folder another compiler must not search.
file(GLOB clang_headers /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
find_file(WEFT_OMP_TOOLS_HEADER omp-tools.h HINTS ${clang_headers} DOC "OMPT's header, without which OpenMP is only sampled")
if(WEFT_OMP_TOOLS_HEADER)
  target_compile_definitions(weft-recorder PRIVATE WEFT_OMP_TOOLS_HEADER="${WEFT_OMP_TOOLS_HEADER}")
endif()

add_subdirectory(mpi)
