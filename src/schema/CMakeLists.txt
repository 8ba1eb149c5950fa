weft_layer(schema SOURCES uuid.cpp)
