add_library(weft_import_test_helpers STATIC imported.cpp)
target_link_libraries(weft_import_test_helpers PUBLIC weft_test_support)
target_compile_options(weft_import_test_helpers PRIVATE -O0)
add_dependencies(weft_import_test_helpers weft)

find_package(ZLIB REQUIRED)
weft_test(import SOURCES rtems_test.cpp USES weft_import_test_helpers ZLIB::ZLIB)
# The real dump and the table of ids are other people's, so they are kept outside.
set(WEFT_SAMPLES ${PROJECT_SOURCE_DIR}/../shared/samples CACHE PATH "The folder of the RTEMS samples")
target_compile_definitions(import_test PRIVATE WEFT_SAMPLES="${WEFT_SAMPLES}")

# Each case of a property starts three programs, which takes long under a sanitizer.
if(WEFT_SANITIZERS)
  set_tests_properties(import PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=10;TZ=UTC")
endif()
