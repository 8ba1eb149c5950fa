# The code of Weft that these tests reach is also run by those of tests/writer, which a sanitizer sees.
if(WEFT_SANITIZERS)
  return()
endif()

weft_test_program(nfs SOURCES nfs_test.cpp USES weft_writer_test_helpers weft::reader)
foreach(version IN ITEMS 3 4.2)
  add_test(NAME nfs_${version} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-nfs ${version} $<TARGET_FILE:nfs_test>)
  set_tests_properties(nfs_${version} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
endforeach()
