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
target_link_libraries(weft_parquet PUBLIC weft_output ${PARQUET_LIBRARY} ${ARROW_LIBRARY})
# conda-forge's Arrow needs the newer C++ runtime that lies beside it, and that the program finds only when it runs.
target_link_options(weft_parquet INTERFACE LINKER:--allow-shlib-undefined)
if(ARROW_LIBRARY STREQUAL "${cache}/arrow/lib/libarrow.so")
  set_target_properties(weft_parquet PROPERTIES WEFT_CACHED_ARROW ${cache}/arrow/lib)
endif()
