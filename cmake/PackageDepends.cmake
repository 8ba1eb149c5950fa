# Runs when the package's files are staged. CPack's own search would make the package depend on every MPI that there
# are wrappers for, though those are loaded only into a program that has that MPI.

set(root ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
file(GLOB_RECURSE files ${root}/weft-view ${root}/weft-otf2 ${root}/libweft-reader.so ${root}/libweft-writer.so)
list(APPEND files ${root}/bin/weft)
if(NOT EXISTS ${root}/libexec/weft/arrow AND EXISTS ${root}/libexec/weft/weft-parquet)
  list(APPEND files ${root}/libexec/weft/weft-parquet)
endif()

# dpkg-shlibdeps runs only in a source package.
set(source ${CPACK_TOPLEVEL_DIRECTORY}/source)
file(WRITE ${source}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info ${files} WORKING_DIRECTORY ${source}
                OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE remarks RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "dpkg-shlibdeps, of the package dpkg-dev, has failed: ${failed} ${remarks}")
endif()
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${found}")
# That one is loaded when it is needed.
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libarchive13")
