# The library that programs preload or link, and beside it the wrappers for each MPI that is found.

set(WEFT_MPI_COMPILERS "mpicc;mpicc.openmpi;mpicc.mpich" CACHE STRING "The C compilers of the MPIs to build wrappers for")

# It passes arguments on as words, and a 32-bit one is too small for some.
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  return()
endif()

find_package(Threads REQUIRED)
get_target_property(soversion weft-writer SOVERSION)

add_library(weft-mpi SHARED front.c)
add_library(weft::mpi ALIAS weft-mpi)
target_compile_definitions(weft-mpi PRIVATE _GNU_SOURCE)
target_include_directories(weft-mpi PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weft-mpi PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# It is loaded into shells and launchers too, which have no sanitizer's runtime. An error handler may throw through it.
target_compile_options(weft-mpi PRIVATE -fno-sanitize=all -fexceptions)
# A Fortran program refers to none of its symbols.
target_link_options(weft-mpi PRIVATE -fno-sanitize=all LINKER:-z,nodelete INTERFACE LINKER:--no-as-needed)
set_target_properties(weft-mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION ${soversion})
install(TARGETS weft-mpi EXPORT weft)

# Sets `includes`, `library` and `soname`, the last only if the compiler is there and has a shared MPI.
# FindMPI is of no use here: it knows one MPI in a build.
function(inspect_mpi compiler)
  set(soname "" PARENT_SCOPE)
  execute_process(COMMAND ${compiler} -show OUTPUT_VARIABLE shown RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    return()
  endif()
  separate_arguments(words UNIX_COMMAND "${shown}")
  foreach(flag IN ITEMS I L l)
    set(${flag} ${words})
    list(FILTER ${flag} INCLUDE REGEX "^-${flag}.")
    list(TRANSFORM ${flag} REPLACE "^-${flag}(.+)" "\\1")
  endforeach()
  list(FILTER l INCLUDE REGEX "^mpi(ch|_[a-z]+)?$")
  find_library(found NAMES ${l} HINTS ${L} NO_CACHE)
  find_file(header mpi.h HINTS ${I} NO_CACHE)
  if(found AND header)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${found} OUTPUT_VARIABLE headers ERROR_QUIET)
    if(headers MATCHES "SONAME +([^\n]+)")
      set(soname ${CMAKE_MATCH_1} PARENT_SCOPE)
      set(includes ${I} PARENT_SCOPE)
      set(library ${found} PARENT_SCOPE)
    endif()
  endif()
endfunction()

set(sonames)
foreach(compiler IN LISTS WEFT_MPI_COMPILERS)
  inspect_mpi(${compiler})
  if(NOT soname OR soname IN_LIST sonames)
    continue()
  endif()
  message(STATUS "Wrappers for ${soname}, from ${compiler}")
  list(APPEND sonames ${soname})

  add_library(mpi-${soname} INTERFACE)
  target_include_directories(mpi-${soname} SYSTEM INTERFACE ${includes})
  target_compile_definitions(mpi-${soname} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(mpi-${soname} INTERFACE ${library})
  set_target_properties(mpi-${soname} PROPERTIES WEFT_COMPILER ${compiler})

  set(wrappers pmpi-${soname})
  add_library(${wrappers} MODULE call.cpp clocks.cpp communicators.cpp requests.cpp roll_call.cpp session.cpp
                                 transfers.cpp wrappers.cpp)
  target_link_libraries(${wrappers} PRIVATE weft::writer mpi-${soname})
  target_link_options(${wrappers} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_compile_options(${wrappers} PRIVATE -fno-plt)
  # Always as one file: the most frequent calls are flattened, which across files saves a sixth of their cost.
  set_target_properties(${wrappers} PROPERTIES PREFIX "" SUFFIX "" INSTALL_RPATH $ORIGIN/.. UNITY_BUILD ON
                                               LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weft)
  add_dependencies(weft-mpi ${wrappers})
  install(TARGETS ${wrappers} DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
endforeach()

# For each, tests and benchmarks can link mpi-SONAME.
set_target_properties(weft-mpi PROPERTIES WEFT_MPIS "${sonames}")
