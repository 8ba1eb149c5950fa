find_package(nlohmann_json REQUIRED)

weft_test(inspect SOURCES inspect_test.cpp USES weft_sample_traces weft_inspect nlohmann_json::nlohmann_json)
