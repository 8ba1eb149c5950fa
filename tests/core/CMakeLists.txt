weft_test(core SOURCES core_test.cpp USES weft_core)
