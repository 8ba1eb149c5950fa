if(NOT TARGET weft-mpi)
  return()
endif()

weft_test(mpi SOURCES record_test.cpp USES weft_inspect weft_writer_test_helpers)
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

# Each MPI's programs are in a folder that is named after its family, with its mpirun and mpicc.
get_target_property(sonames weft-mpi WEFT_MPIS)
foreach(soname IN LISTS sonames)
  get_target_property(compiler mpi-${soname} WEFT_COMPILER)
  set(family mpich)
  if(soname MATCHES "so\\.40$")
    set(family openmpi)
  endif()
  if(TARGET mpi_calls_${family})
    continue()
  endif()
  mpi_test_program(calls FOLDER ${family} SOURCES programs/calls.c USES mpi-${soname})
  mpi_test_program(freeing FOLDER ${family} SOURCES programs/freeing.c USES mpi-${soname} ${CMAKE_DL_LIBS})
  mpi_test_program(scenes FOLDER ${family} SOURCES programs/scenes.c USES mpi-${soname} weft::writer)

  string(REPLACE mpicc mpiexec launcher_name ${compiler})
  unset(launcher)
  find_program(launcher ${launcher_name} NO_CACHE)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${family})
  unset(compiler_path)
  find_program(compiler_path ${compiler} NO_CACHE)
  # These programs look at the name by which they are called, so a link will not do.
  foreach(pair IN ITEMS "mpirun;${launcher}" "mpicc;${compiler_path}")
    list(POP_FRONT pair name)
    file(GENERATE OUTPUT ${family}/${name} CONTENT "#!/bin/sh\nexec '${pair}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endforeach()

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
foreach(target IN ITEMS mpi_other_host mpi_static_stub)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()
set_target_properties(mpi_other_host mpi_stub PROPERTIES LIBRARY_OUTPUT_DIRECTORY stub)
add_dependencies(mpi_test mpi_other_host)

target_compile_definitions(mpi_test PRIVATE WEFT_CMAKE="${CMAKE_COMMAND}" WEFT_LIBDIR="${CMAKE_INSTALL_LIBDIR}"
  WEFT_SANITIZER_RUNTIME="${sanitizer_runtime}")
