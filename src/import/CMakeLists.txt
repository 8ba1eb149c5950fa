find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

weft_layer(import
  SOURCES
    firmware.cpp firmware_description.cpp firmware_packets.cpp input.cpp output.cpp rtems.cpp rtems_dumps.cpp
    rtems_ids.cpp rtems_items.cpp rtems_log.cpp text.cpp trace_writer.cpp
  USES weft_core weft_output weft_symbols)
target_link_libraries(weft_import PRIVATE PkgConfig::LIBDW ZLIB::ZLIB)
