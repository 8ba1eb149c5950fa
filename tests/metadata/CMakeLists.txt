weft_test(metadata SOURCES metadata_test.cpp USES weft_sample_traces)
