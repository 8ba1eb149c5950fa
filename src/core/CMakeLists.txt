weft_layer(core SOURCES packet.c)
target_compile_options(weft_core PRIVATE -ffreestanding -Wpedantic)
