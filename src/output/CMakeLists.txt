weft_layer(output
  SOURCES buffer.cpp format.cpp jsonl.cpp labels.cpp numbers.cpp pattern.cpp quote.cpp text.cpp text_time.cpp
  USES weft_reader)
