find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

weft_layer(import
  SOURCES
    firmware.cpp firmware_description.cpp firmware_packets.cpp input.cpp output.cpp rtems.cpp rtems_dumps.cpp
    rtems_ids.cpp rtems_items.cpp rtems_log.cpp text.cpp trace_writer.cpp
  USES weft_core weft_output weft_symbols)
target_link_libraries(weft_import PRIVATE PkgConfig::LIBDW ZLIB::ZLIB)

if(TARGET weft_otf2_output)
  add_library(weft_otf2_import STATIC otf2/clocks.cpp otf2/definitions.cpp otf2/events.cpp otf2/otf2.cpp otf2/records.cpp
                                      otf2/survey.cpp otf2/translation.cpp)
  target_link_libraries(weft_otf2_import PUBLIC weft_import weft_otf2_output)
  set_target_properties(weft_otf2_import PROPERTIES UNITY_BUILD ${WEFT_UNITY})
endif()
