find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

file(GLOB page CONFIGURE_DEPENDS page/*.css page/*.html page/*.js page/*.svg)
add_custom_command(
  OUTPUT page.cpp
  COMMAND ${CMAKE_COMMAND} -D output=page.cpp -D "files=${page}" -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake
  DEPENDS ${page} embed_page.cmake
  VERBATIM)

weft_layer(viewer
  SOURCES
    browser.cpp damage_watch.cpp event_answers.cpp index.cpp indexer.cpp message_log.cpp replay.cpp scene.cpp series.cpp
    server.cpp session.cpp slab_order.cpp statistics_answer.cpp svg.cpp timeline_answers.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/page.cpp
  USES weft_output)
target_link_libraries(weft_viewer PRIVATE PkgConfig::httplib Threads::Threads ZLIB::ZLIB)
# clang-tidy runs before it is made.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/page.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
