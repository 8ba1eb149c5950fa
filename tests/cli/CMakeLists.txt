weft_test(cli SOURCES cli_test.cpp USES weft_sample_traces)
add_dependencies(cli_test weft)
