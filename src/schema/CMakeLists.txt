weft_layer(schema SOURCES json_printer.cpp spelling.cpp tsdl_printer.cpp uuid.cpp)
