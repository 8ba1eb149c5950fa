find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

weft_layer(viewer
  SOURCES
    index/index.cpp index/indexer.cpp index/lookup.cpp index/message_log.cpp index/place_history.cpp index/plot.cpp
    index/replay.cpp index/series.cpp
    insights/insight_finder.cpp insights/waits.cpp
    scene/look.cpp scene/scene.cpp scene/svg.cpp
    server/browser.cpp server/comparison_answer.cpp server/event_answers.cpp server/findings.cpp server/following.cpp
    server/item_answers.cpp server/server.cpp server/session.cpp server/span_answers.cpp server/statistics_answer.cpp
    server/timeline_answers.cpp
  USES weft_inspect weft_output)
target_link_libraries(weft_viewer PRIVATE PkgConfig::httplib Threads::Threads ZLIB::ZLIB)
weft_embed(weft_viewer viewer/server/page.hpp weft::viewer::page_files page *.css *.html *.js *.svg)
