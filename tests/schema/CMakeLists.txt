weft_test(printer SOURCES printer_test.cpp USES weft_schema)
