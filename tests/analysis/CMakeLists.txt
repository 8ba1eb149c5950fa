weft_test(analysis SOURCES analysis_test.cpp messages_test.cpp property_test.cpp threads_test.cpp
  USES weft_sample_traces weft_inspect)
add_dependencies(analysis_test weft)
