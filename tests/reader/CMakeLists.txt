add_library(weft_sample_traces STATIC plain_decoder.cpp random_metadata.cpp sample_trace.cpp scripted_job.cpp scripted_trace.cpp)
target_link_libraries(weft_sample_traces PUBLIC weft_test_support weft_reader)
set_target_properties(weft_sample_traces PROPERTIES UNITY_BUILD ${WEFT_UNITY})

weft_test(reader
  SOURCES decoding_test.cpp follow_test.cpp order_test.cpp recovery_test.cpp time_test.cpp where_test.cpp
  USES weft_sample_traces)
