find_package(nlohmann_json REQUIRED)

add_library(weft_fuzz_targets STATIC targets.cpp)
target_link_libraries(weft_fuzz_targets PUBLIC weft_sample_traces weft_inspect weft_output PRIVATE nlohmann_json::nlohmann_json)
weft_test(fuzz_inputs SOURCES inputs_test.cpp USES weft_fuzz_targets)

if(WEFT_SANITIZERS MATCHES fuzzer)
  foreach(name tsdl ctf2 decoder analysis)
    add_executable(fuzz-${name} entry.cpp)
    target_compile_definitions(fuzz-${name} PRIVATE WEFT_FUZZ_TARGET=fuzz_${name})
    target_link_libraries(fuzz-${name} PRIVATE weft_fuzz_targets -fsanitize=fuzzer)
  endforeach()
endif()
