weft_test(cli SOURCES cli_test.cpp follow_test.cpp manual_test.cpp USES weft_sample_traces weft::writer)
add_dependencies(cli_test weft logfmt)
