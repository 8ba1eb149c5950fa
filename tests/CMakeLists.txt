find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Scorers that run weft over other projects' traces. Those are under their own licences, so they are kept outside.
set(WEFT_SCORERS ${PROJECT_SOURCE_DIR}/../shared/tools CACHE PATH "The folder of the conformance and robustness scorers")

# clang-tidy looks for it above the files that WEFT_UNITY makes.
configure_file(.clang-tidy .clang-tidy COPYONLY)

add_subdirectory(support)

set(test_environment RC_PARAMS=seed=1 TZ=UTC)
if(CMAKE_CROSSCOMPILING)
  # QEMU 7.2 cannot exec() a foreign program such as the keeper, has no robust mutexes, and aborts if the child of a
  # process with threads starts one. It takes minutes for ten thousand processes. The toolchain has no Fortran.
  set(left_out Buffered.* */Buffered Keeper.* Rescue.* Host.* Fork.* *AcrossExec *TenThousandProcesses* Programs.Fortran)
  list(JOIN left_out : left_out)
  list(APPEND test_environment GTEST_FILTER=-${left_out})
endif()

# What `scripts/test` builds and runs: as much as stays well under five minutes on two cores, from nothing.
set(quick_tests core printer metadata reader writer_fields writer_threads writer_time analysis rules output cli)
add_custom_target(quick_tests)
if(WEFT_COMMAND)
  add_dependencies(quick_tests weft)
endif()

# GoogleTest's headers are parsed once. The build `test` does without that, since clang-tidy reads its commands and
# cannot load GCC's precompiled headers.
if(CMAKE_BUILD_TYPE MATCHES "Quick|Sanitize")
  add_executable(test_headers EXCLUDE_FROM_ALL)
  # CMake wants a header for each language that a test has.
  foreach(source IN ITEMS empty.c empty.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "")
    target_sources(test_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${source})
  endforeach()
  target_link_libraries(test_headers PRIVATE weft_test_support GTest::gmock_main)
  target_compile_options(test_headers PRIVATE -O0)
  target_precompile_headers(test_headers PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/precompiled.hpp>
                                                 <stddef.h>)
endif()

# weft_test_program(NAME SOURCES file... [USES target...]): the GoogleTest program NAME_test.
function(weft_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE weft_test_support GTest::gmock_main rapidcheck ${arg_USES})
  # The tests' own code need not be fast, and compiles in a third of the time this way.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ${WEFT_UNITY} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(TARGET test_headers)
    target_precompile_headers(${name}_test REUSE_FROM test_headers)
  endif()
endfunction()

# The same, as one CTest test.
function(weft_test name)
  weft_test_program(${ARGV})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}")
  if(name IN_LIST quick_tests)
    add_dependencies(quick_tests ${name}_test)
    set_tests_properties(${name} PROPERTIES LABELS quick)
  endif()
  # Sanitizers and QEMU rule some tests out, and others need the traces beside the scorers.
  if(DEFINED ENV{CI} AND EXISTS ${WEFT_SCORERS} AND NOT WEFT_SANITIZERS AND NOT CMAKE_CROSSCOMPILING)
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
  endif()
endfunction()

add_subdirectory(core)
add_subdirectory(schema)
add_subdirectory(writer)
add_subdirectory(metadata)
add_subdirectory(reader)
add_subdirectory(recorder)
if(NOT WEFT_COMMAND)
  return()
endif()

add_subdirectory(examples)
add_subdirectory(packaging)
add_subdirectory(analysis)
add_subdirectory(output)
add_subdirectory(inspect)
add_subdirectory(cli)
add_subdirectory(mpi)
add_subdirectory(cluster)
add_subdirectory(nfs)
add_subdirectory(firmware)
add_subdirectory(import)
add_subdirectory(python)
add_subdirectory(viewer)
add_subdirectory(fuzz)
add_subdirectory(conformance)
