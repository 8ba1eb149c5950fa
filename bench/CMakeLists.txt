add_executable(bench-decode reader/decode.cpp)
target_link_libraries(bench-decode PRIVATE weft::reader)

add_subdirectory(writer)
add_subdirectory(mpi)
add_subdirectory(viewer)
