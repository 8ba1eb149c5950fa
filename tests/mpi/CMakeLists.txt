if(NOT TARGET weft-mpi)
  return()
endif()

find_package(Threads REQUIRED)
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/setup --print-cache OUTPUT_VARIABLE cache
                OUTPUT_STRIP_TRAILING_WHITESPACE)
# For mpis.hpp.
add_library(weft_test_mpis INTERFACE)
target_compile_definitions(weft_test_mpis INTERFACE WEFT_CACHE_DIR="${cache}" WEFT_SANITIZER_RUNTIME="${sanitizer_runtime}")

weft_test(mpi SOURCES build_test.cpp events_test.cpp interposition_test.cpp launchers_test.cpp places_test.cpp record_test.cpp
  USES weft_inspect weft_writer_test_helpers weft_test_mpis)
add_dependencies(mpi_test weft)
# MPICH's ranks spin as they wait, so beside another test each message costs a time slice.
set_tests_properties(mpi PROPERTIES PROCESSORS 2 TIMEOUT 1800)

function(mpi_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "SOURCES;USES")
  add_executable(mpi_${name}_${arg_FOLDER} ${arg_SOURCES})
  target_link_libraries(mpi_${name}_${arg_FOLDER} PRIVATE ${arg_USES})
  target_compile_definitions(mpi_${name}_${arg_FOLDER} PRIVATE _GNU_SOURCE)
  # GCC takes MPICH's MPI_STATUSES_IGNORE for an empty array.
  target_compile_options(mpi_${name}_${arg_FOLDER} PRIVATE -O0 $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
  set_target_properties(mpi_${name}_${arg_FOLDER} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${arg_FOLDER})
  add_dependencies(mpi_test mpi_${name}_${arg_FOLDER})
endfunction()

# An MPI's programs look at the name by which they are called, so a link will not do.
function(mpi_command path command)
  file(GENERATE OUTPUT ${path} CONTENT "#!/bin/sh\nexec ${command} \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()

# Tests that need a program to be linked in a certain way build it with these.
function(mpi_commands folder compiler)
  string(REGEX REPLACE "mpicc([^/]*)$" "mpiexec\\1" launcher ${compiler})
  string(REGEX REPLACE "mpicc([^/]*)$" "mpifort\\1" fortran ${compiler})
  # What tests/support/with-mpi sets has other names in Open MPI 5.
  set(prrte "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none")
  mpi_command(${folder}/mpirun "env ${prrte} '${launcher}'")
  mpi_command(${folder}/mpicc "env OMPI_CC='gcc ${sanitizer_flag}' MPICH_CC='gcc ${sanitizer_flag}' '${compiler}'")
  mpi_command(${folder}/mpifort "env OMPI_FC=gfortran MPICH_FC=gfortran '${fortran}' -w ${sanitizer_flag}")
endfunction()

foreach(newer IN ITEMS openmpi5 mpich4)
  mpi_commands(${newer} ${cache}/${newer}/bin/mpicc)
  mpi_command(${newer}/python "'${cache}/${newer}/bin/python'")
endforeach()

# The programs for each MPI of the build are in a folder that is named after its family.
get_target_property(abis weft-mpi WEFT_ABIS)
foreach(abi IN LISTS abis)
  get_target_property(compiler mpi-${abi} WEFT_COMPILER)
  get_target_property(family mpi-${abi} WEFT_FAMILY)
  if(NOT family OR TARGET mpi_calls_${family})
    continue()
  endif()
  mpi_test_program(calls FOLDER ${family} SOURCES programs/calls.c USES mpi-${abi})
  mpi_test_program(events FOLDER ${family} SOURCES programs/events.c USES mpi-${abi} Threads::Threads)
  mpi_test_program(freeing FOLDER ${family} SOURCES programs/freeing.c USES mpi-${abi} Threads::Threads)
  mpi_test_program(scenes FOLDER ${family} SOURCES programs/scenes.c USES mpi-${abi} weft::writer)

  unset(compiler_path)
  find_program(compiler_path ${compiler} NO_CACHE)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${family})
  mpi_commands(${family} ${compiler_path})

  # The examples have looked for the compiler.
  if(CMAKE_Fortran_COMPILER)
    string(REPLACE mpicc mpifort fortran ${compiler})
    foreach(start IN ITEMS mpi mpi_f08)
      set(program ${CMAKE_CURRENT_BINARY_DIR}/${family}/bindings_${start})
      set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/bindings.F90)
      add_custom_command(OUTPUT ${program} DEPENDS ${source}
        COMMAND ${fortran} -w -O0 -ffree-line-length-none -DSTART=${start} ${sanitizer_flag} ${source} -o ${program})
      target_sources(mpi_test PRIVATE ${program})
    endforeach()
  endif()
endforeach()

add_library(mpi_other_host MODULE programs/other_host.c)
target_compile_definitions(mpi_other_host PRIVATE _GNU_SOURCE)
add_library(mpi_stub SHARED programs/stub_mpi.c)
target_compile_definitions(mpi_stub PRIVATE LIBRARY)
mpi_test_program(foreign FOLDER stub SOURCES programs/stub_mpi.c USES mpi_stub)
target_compile_definitions(mpi_foreign_stub PRIVATE PROGRAM)
mpi_test_program(static FOLDER stub SOURCES programs/stub_mpi.c USES -static)
target_compile_definitions(mpi_static_stub PRIVATE PROGRAM LIBRARY)
# A sanitizer cannot run in a static program, and not every rank has its runtime.
foreach(target IN ITEMS mpi_other_host mpi_static_stub)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()
set_target_properties(mpi_other_host mpi_stub PROPERTIES LIBRARY_OUTPUT_DIRECTORY stub)
add_dependencies(mpi_test mpi_other_host)

target_compile_definitions(mpi_test PRIVATE WEFT_CMAKE="${CMAKE_COMMAND}" WEFT_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
