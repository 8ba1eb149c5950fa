# The programs that measure.py runs. A peer that is not installed is left out.

add_library(bench_writer_harness OBJECT harness.c)

function(writer_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(bench_writer_${name} ${arg_SOURCES})
  target_link_libraries(bench_writer_${name} PRIVATE ${arg_USES})
  set_target_properties(bench_writer_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(bench_writer bench_writer_${name})
endfunction()

add_custom_target(bench_writer)
writer_benchmark(cpp SOURCES weft_cpp.cpp USES bench_writer_harness weft::writer)
writer_benchmark(c SOURCES weft_c.c USES bench_writer_harness weft::writer)
writer_benchmark(clock SOURCES clock.c USES bench_writer_harness)
writer_benchmark(threads SOURCES threads.cpp USES weft::writer)
writer_benchmark(join SOURCES join.cpp USES weft::writer)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  writer_benchmark(fortran SOURCES weft_fortran.f90 USES bench_writer_harness weft::fortran)
  set_target_properties(bench_writer_fortran PROPERTIES LINKER_LANGUAGE C)
endif()

find_program(BARECTF barectf)
if(BARECTF)
  add_custom_command(OUTPUT barectf.c barectf.h barectf-bitfield.h metadata
                     COMMAND ${BARECTF} generate ${CMAKE_CURRENT_SOURCE_DIR}/barectf.yaml DEPENDS barectf.yaml)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/barectf.c PROPERTIES COMPILE_OPTIONS -w)
  writer_benchmark(barectf SOURCES barectf_platform.c ${CMAKE_CURRENT_BINARY_DIR}/barectf.c USES bench_writer_harness)
  target_include_directories(bench_writer_barectf SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()

find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(LTTNG_UST IMPORTED_TARGET lttng-ust>=2.13)
endif()
if(LTTNG_UST_FOUND)
  writer_benchmark(lttng SOURCES lttng_ust.c USES bench_writer_harness PkgConfig::LTTNG_UST)
  target_include_directories(bench_writer_lttng PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
endif()
