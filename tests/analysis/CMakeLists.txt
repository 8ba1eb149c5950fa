weft_test(analysis SOURCES analysis_test.cpp USES weft_sample_traces weft_analysis)
