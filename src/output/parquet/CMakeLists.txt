if(NOT WEFT_PARQUET)
  return()
endif()

# Apache Arrow is optional: from the system, from CMAKE_PREFIX_PATH, or from the cache folder of scripts/setup.
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/setup --print-cache OUTPUT_VARIABLE cache OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(PARQUET_INCLUDE_DIR parquet/arrow/writer.h PATHS ${cache}/arrow/include)
find_library(PARQUET_LIBRARY parquet PATHS ${cache}/arrow/lib)
find_library(ARROW_LIBRARY arrow PATHS ${cache}/arrow/lib)
if(NOT (PARQUET_INCLUDE_DIR AND PARQUET_LIBRARY AND ARROW_LIBRARY))
  message(STATUS "Apache Arrow was not found, so there will be no Parquet output; `scripts/setup parquet` installs it")
  return()
endif()

add_library(weft_parquet STATIC parquet.cpp)
target_include_directories(weft_parquet SYSTEM PRIVATE ${PARQUET_INCLUDE_DIR})
# As flags, since CMake would warn that conda-forge's zlib hides the system's. Either will do. A program that links this
# takes WEFT_ARROW_FOLDER as its run path.
target_link_libraries(weft_parquet PUBLIC weft_output -Wl,${PARQUET_LIBRARY} -Wl,${ARROW_LIBRARY})
cmake_path(GET ARROW_LIBRARY PARENT_PATH arrow_folder)
# conda-forge's Arrow needs the newer C++ runtime that lies beside it, and that the program finds only when it runs.
target_link_options(weft_parquet INTERFACE LINKER:--allow-shlib-undefined)
string(COMPARE EQUAL ${arrow_folder} ${cache}/arrow/lib is_cached)
set_target_properties(weft_parquet PROPERTIES WEFT_ARROW_FOLDER ${arrow_folder} WEFT_ARROW_IS_CACHED ${is_cached})
