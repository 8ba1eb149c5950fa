add_executable(bench-job job.cpp)
target_link_libraries(bench-job PRIVATE weft::writer)
