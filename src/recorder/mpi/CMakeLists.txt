# The wrappers for the ABI of each MPI that is found.

include(FindMpis.cmake)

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
  target_link_libraries(${wrappers} PRIVATE weft::writer weft-recorder)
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
  set_target_properties(${wrappers} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/.." UNITY_BUILD ON)
endforeach()

# For each, tests and benchmarks can link mpi-ABI.
set_target_properties(weft-mpi PROPERTIES WEFT_ABIS "${abis}")
