weft_layer(spool SOURCES rescue.cpp segment.cpp slot.cpp stream_file.cpp USES weft_core weft_system)
# The keeper starts with an empty environment, in which the C++ runtime that it was built with may not be found. Without
# exceptions it needs none.
target_compile_options(weft_spool PRIVATE -fno-exceptions)

add_executable(weft-keeper keeper.cpp)
target_link_libraries(weft-keeper PRIVATE weft_spool)
target_compile_options(weft-keeper PRIVATE -fno-exceptions)
target_link_options(weft-keeper PRIVATE LINKER:--as-needed)
# The writer's library looks for it beside itself.
set_target_properties(weft-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weft)
install(TARGETS weft-keeper DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
