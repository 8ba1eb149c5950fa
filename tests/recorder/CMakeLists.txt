if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64")
  return()
endif()

set(stacks ${PROJECT_SOURCE_DIR}/src/recorder/stacks)
weft_test(unwinder SOURCES unwinder_test.cpp ${stacks}/frame_rules.cpp ${stacks}/unwinder.cpp)
target_include_directories(unwinder_test PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
# The frames that it walks are to be those of optimised code. A sanitizer would put its own into the oracle's.
target_compile_options(unwinder_test PRIVATE -O2 -fomit-frame-pointer -fno-sanitize=address)
set_target_properties(unwinder_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

if(TARGET weft-mpi AND WEFT_COMMAND)
  weft_test(recorder SOURCES program_test.cpp USES weft_inspect weft_writer_test_helpers)
  add_dependencies(recorder_test weft)
endif()
