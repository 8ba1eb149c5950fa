# A sanitizer would see no more of Weft in these.
if(WEFT_SANITIZERS)
  return()
endif()

foreach(way IN ITEMS debian git)
  add_test(NAME packaging_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${way} ${PROJECT_BINARY_DIR})
  set_tests_properties(packaging_${way} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800)
endforeach()
set_tests_properties(packaging_git PROPERTIES COST 300 PROCESSORS 2)
