# The tests compile target/ themselves, with many ports. This build of it is for the warnings and the linter.
file(GLOB writer_sources ${PROJECT_SOURCE_DIR}/src/core/firmware_*.c)
add_library(firmware_target OBJECT target/scenarios.c ${writer_sources})
target_include_directories(firmware_target PRIVATE target ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(firmware_target PRIVATE SCENARIO=fields WEFT_CPUS=3 WEFT_SEND_TEXT=1)

weft_test(firmware SOURCES example_test.cpp firmware_test.cpp USES weft_import_test_helpers)
target_compile_definitions(firmware_test PRIVATE WEFT_C_COMPILER="${CMAKE_C_COMPILER}")

# Each case of a property starts three programs. Sanitizers make that slow, so they also leave out the tests that
# mostly run compilers or repeat one import.
set(environment "RC_PARAMS=seed=1 max_success=25" TZ=UTC)
if(WEFT_SANITIZERS)
  set(environment "RC_PARAMS=seed=1 max_success=5" TZ=UTC
                  GTEST_FILTER=-*NeedsNoLibrary*:*OtherDeclarations:*WhereverTheProgramStops:Example.*:Manual.*)
endif()
set_tests_properties(firmware PROPERTIES ENVIRONMENT "${environment}")
