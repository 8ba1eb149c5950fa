# Runs at install time. Copies Parquet's library, and those of the folder `from` that it loads, to the folder `to`.

execute_process(COMMAND ldd ${from}/libparquet.so OUTPUT_VARIABLE loaded COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\t\n ]+ =>" names "${loaded}")
list(TRANSFORM names REPLACE " =>" "")
file(GLOB own RELATIVE ${from} ${from}/libparquet.so.*)
cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
foreach(name IN LISTS own names)
  if(EXISTS ${from}/${name})
    file(INSTALL ${from}/${name} DESTINATION ${to} FOLLOW_SYMLINK_CHAIN MESSAGE_NEVER)
  endif()
endforeach()
