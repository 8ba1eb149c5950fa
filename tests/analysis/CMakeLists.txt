weft_test(analysis SOURCES analysis_test.cpp messages_test.cpp USES weft_sample_traces weft_inspect)
