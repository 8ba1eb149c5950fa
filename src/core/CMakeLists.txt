weft_layer(core SOURCES packet.c)
target_compile_options(weft_core PRIVATE -ffreestanding -Wpedantic)

# The firmware writer is compiled with the firmware, since it reads that one's weft_port.h and weft_events.def.
install(FILES firmware_events.c firmware_link.c firmware_stream.c firmware_stream.h packet.c
        DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/firmware)
