weft_layer(schema SOURCES json_printer.cpp packet_classes.cpp spelling.cpp tsdl_printer.cpp uuid.cpp)
# The two printers have private functions of the same names.
set_source_files_properties(tsdl_printer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
