add_library(weft_launcher INTERFACE)
