foreach(scorer conformance robustness)
  add_test(NAME ${scorer} COMMAND sh -c [=[test -d "$(dirname "$0")" || exit 77 && exec python3 "$0" --weft "$1"]=] ${WEFT_SCORERS}/${scorer} $<TARGET_FILE:weft>)
  set_tests_properties(${scorer} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# Conversion starts thousands of programs. Under a sanitizer, the copies of random schemas stand in for it.
if(WEFT_SANITIZERS)
  set(some_copies Repair TraceCompass Tables)
endif()
add_test(NAME copies COMMAND sh -c [=[test -e "$2" || exit 77 && exec python3 "$0" "$@"]=] ${CMAKE_CURRENT_SOURCE_DIR}/copies.py $<TARGET_FILE:weft> ${WEFT_SCORERS} ${some_copies})
set_tests_properties(copies PROPERTIES SKIP_RETURN_CODE 77 COST 100 TIMEOUT 1800)
