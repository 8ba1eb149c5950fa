add_library(weft_test_support STATIC files.cpp programs.cpp)
target_include_directories(weft_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_test_support PUBLIC GTest::gmock)
target_compile_definitions(weft_test_support PUBLIC WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                    WEFT_BINARY_DIR="${PROJECT_BINARY_DIR}")
