weft_test(metadata SOURCES bent_rules_test.cpp metadata_test.cpp USES weft_sample_traces)
