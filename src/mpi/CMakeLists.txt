# The front library, which programs preload or link, and beside it the wrappers for the ABI of each MPI that is found.

include(FindMpis.cmake)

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
add_library(weft-mpi SHARED front/children.cpp front/launchers.cpp front/libraries.cpp front/loading.cpp front/object.cpp
                            front/process.cpp front/tools.cpp ../system/posix.cpp)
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

set(abis)
foreach(compiler IN LISTS WEFT_MPI_COMPILERS)
  unset(compiler_path)
  find_program(compiler_path ${compiler} NO_CACHE)
  if(compiler_path)
    inspect_mpi(${compiler_path})
  elseif(are_named)
    set(fault "there is no such program")
  else()
    continue()
  endif()
  if(fault)
    message(FATAL_ERROR "No MPI wrappers can be built with ${compiler}, since ${fault}\n"
                        "Name the compilers in -DWEFT_MPI_COMPILERS=, or leave that empty to trace no MPI.")
  endif()
  if(abi IN_LIST abis)
    continue()
  endif()
  message(STATUS "Wrappers for ${soname} and all of the ABI ${abi}, from ${compiler}")
  list(APPEND abis ${abi})

  add_library(mpi-${abi} INTERFACE)
  target_include_directories(mpi-${abi} SYSTEM INTERFACE ${includes})
  target_compile_definitions(mpi-${abi} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(mpi-${abi} INTERFACE ${library})
  set_target_properties(mpi-${abi} PROPERTIES WEFT_COMPILER ${compiler} WEFT_FAMILY "${family}")

  set(wrappers pmpi-${abi})
  weft_module(${wrappers} ${wrappers} call.cpp clocks.cpp handles/communicators.cpp handles/neighbours.cpp
              handles/requests.cpp handles/transfers.cpp library.cpp polls.cpp regions.cpp roll_call.cpp session.cpp
              wrappers.cpp)
  target_link_libraries(${wrappers} PRIVATE weft::writer)
  target_include_directories(${wrappers} SYSTEM PRIVATE ${includes})
  target_compile_definitions(${wrappers} PRIVATE $<TARGET_PROPERTY:mpi-${abi},INTERFACE_COMPILE_DEFINITIONS>)
  # The header of an unknown MPI may refer to its variables. Those wrappers are loaded only where that library already is.
  if(NOT family)
    target_link_libraries(${wrappers} PRIVATE ${library})
  endif()
  if(NOT WEFT_SANITIZERS)
    target_link_options(${wrappers} PRIVATE LINKER:--no-undefined)
  endif()
  # With a DT_RUNPATH, the loader would not search the program's own DT_RPATH for the C++ runtime. An interpreter that has
  # a newer one there would get the system's, and fail to load its modules afterwards.
  target_link_options(${wrappers} PRIVATE LINKER:--disable-new-dtags)
  target_compile_options(${wrappers} PRIVATE -fno-plt)
  # Always as one file: the most frequent calls are flattened, which across files saves a sixth of their cost.
  set_target_properties(${wrappers} PROPERTIES INSTALL_RPATH $ORIGIN/.. UNITY_BUILD ON)
endforeach()

# For each, tests and benchmarks can link mpi-ABI.
set_target_properties(weft-mpi PROPERTIES WEFT_ABIS "${abis}")
