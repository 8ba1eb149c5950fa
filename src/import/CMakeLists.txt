add_library(weft_import INTERFACE)
