find_package(Threads REQUIRED)

weft_layer(writer
  SOURCES
    class_ids.cpp classes.cpp environment.cpp interface.cpp launcher.cpp messages.cpp process.cpp procfs.cpp registry.cpp
    settings.cpp threads.cpp trace.cpp values.cpp
    folder/files.cpp folder/host.cpp folder/metadata_text.cpp folder/runs.cpp folder/shared_folder.cpp
    folder/shared_metadata.cpp folder/stream_ids.cpp
    streams/flusher.cpp streams/keeper.cpp streams/open_packet.cpp streams/spool.cpp streams/stream.cpp
    streams/stream_files.cpp streams/window.cpp
  USES weft_schema weft_spool)
target_compile_definitions(weft_writer PRIVATE WEFT_VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
                                               WEFT_VERSION_MINOR=${PROJECT_VERSION_MINOR})
weft_public_library(writer)
add_dependencies(weft-writer weft-keeper)

# It has its own copy of the demangler, so that patterns see the names that reports show, and yet it needs no libdw.
add_library(weft-functions SHARED ../symbols/demangle.cpp functions/choices.cpp functions/elf.cpp functions/objects.cpp
                                  functions/tally.cpp functions/hooks.cpp)
add_library(weft::functions ALIAS weft-functions)
target_include_directories(weft-functions PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft-functions PUBLIC weft::writer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
get_target_property(soversion weft-writer SOVERSION)
set_target_properties(weft-functions PROPERTIES EXPORT_NAME functions VERSION ${PROJECT_VERSION} SOVERSION ${soversion}
                                                INSTALL_RPATH $ORIGIN)
install(TARGETS weft-functions EXPORT weft)

# A compiled module suits only one compiler, so the Fortran one is source that is compiled with the program.
add_library(weft-fortran INTERFACE)
add_library(weft::fortran ALIAS weft-fortran)
target_sources(weft-fortran INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/weft/weft.f90>
                                      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/weft/weft.f90>)
target_link_libraries(weft-fortran INTERFACE weft::writer)
set_target_properties(weft-fortran PROPERTIES EXPORT_NAME fortran)
install(TARGETS weft-fortran EXPORT weft)

target_link_options(weft-functions PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/functions/exports.map)
foreach(library IN ITEMS weft-writer weft-functions)
  # Never unloaded, since threads call into it as they end. Bound at load time, since binding later takes more stack
  # than a signal handler may have.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete,-z,now)
endforeach()
