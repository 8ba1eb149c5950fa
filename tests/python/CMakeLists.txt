if(NOT TARGET weft_python)
  return()
endif()

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python WEFT_BINARY_DIR=${PROJECT_BINARY_DIR} TZ=UTC
                WEFT_SCORERS=${WEFT_SCORERS} PYTHONDONTWRITEBYTECODE=1)
set(suites reading tables writing corpus archives following lttng otf2)
if(WEFT_SANITIZERS)
  # The interpreter keeps much until it exits. Its own allocator would hide the end of an event's bytes.
  list(APPEND environment WEFT_PRELOAD=${sanitizer_runtime} ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc)
else()
  # These start other programs, and reach no more of the native code.
  list(APPEND suites jobs spark packaging tracers)
endif()

foreach(suite IN LISTS suites)
  add_test(NAME python_${suite} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(python_${suite} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endforeach()
if(packaging IN_LIST suites)
  set_tests_properties(python_packaging PROPERTIES COST 200 PROCESSORS 2 TIMEOUT 1800)
endif()
