weft_test(output SOURCES output_test.cpp USES weft_sample_traces weft_output)
