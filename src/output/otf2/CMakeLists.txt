# The OTF2 library is optional.
find_package(PkgConfig REQUIRED)
pkg_check_modules(otf2 QUIET IMPORTED_TARGET GLOBAL otf2>=3)
if(NOT otf2_FOUND)
  message(STATUS "OTF2 3 was not found, so there will be no import or export of it; see libopen-trace-format2-dev")
  return()
endif()

add_library(weft_otf2_output STATIC archive.cpp calls.cpp definitions.cpp library.cpp otf2.cpp survey.cpp)
target_link_libraries(weft_otf2_output PUBLIC weft_output PkgConfig::otf2)
set_target_properties(weft_otf2_output PROPERTIES UNITY_BUILD ${WEFT_UNITY})
