find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf zlib)

weft_layer(symbols SOURCES demangle.cpp object_file.cpp USES fmt::fmt)
target_link_libraries(weft_symbols PRIVATE PkgConfig::libdw)
