# For the programs that tests compile themselves, and those that have no sanitizer's runtime of their own.
if(WEFT_SANITIZERS)
  set(sanitizer_flag -fsanitize=${WEFT_SANITIZERS})
endif()
if(WEFT_SANITIZERS MATCHES address)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE sanitizer_runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_library(weft_test_support STATIC files.cpp manual.cpp programs.cpp text.cpp)
target_include_directories(weft_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_test_support PUBLIC GTest::gmock)
target_compile_definitions(weft_test_support PUBLIC WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  WEFT_BINARY_DIR="${PROJECT_BINARY_DIR}" WEFT_SANITIZER_FLAG="${sanitizer_flag}")
# As for the reader, since a precompiled header serves only programs with the same value.
target_compile_definitions(weft_test_support PUBLIC _FILE_OFFSET_BITS=64)

return(PROPAGATE sanitizer_flag sanitizer_runtime)
