find_package(Threads REQUIRED)

add_library(weft_writer_test_helpers STATIC helpers.cpp)
target_link_libraries(weft_writer_test_helpers PUBLIC weft_test_support weft::writer)
target_compile_options(weft_writer_test_helpers PRIVATE -O1)

# The preset `tsan` does not build the command.
if(WEFT_COMMAND AND NOT WEFT_SANITIZERS STREQUAL "thread")
  target_compile_definitions(weft_writer_test_helpers PUBLIC WEFT_HAS_COMMAND)
endif()

# Each is a program of its own, since a trace declares every event class that its process knows.
foreach(name IN ITEMS classes compact crash disk functions host joining keeper programs property threads time)
  weft_test(writer_${name} SOURCES ${name}_test.cpp USES weft_writer_test_helpers)
endforeach()
weft_test(writer_fields SOURCES fields_test.cpp fields_from_c.c USES weft_writer_test_helpers)
set_target_properties(writer_compact_test PROPERTIES ENABLE_EXPORTS ON)

# It starts thousands of processes, which takes long on a busy machine.
set_tests_properties(writer_joining PROPERTIES TIMEOUT 1800)

# A fork() costs by the memory in use, and AddressSanitizer holds on to 256 MB of what was freed.
set_property(TEST writer_crash writer_joining writer_property APPEND
             PROPERTY ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=4)

function(test_program name source library)
  add_executable(writer_${name} programs/${source})
  target_link_libraries(writer_${name} PRIVATE ${library})
  set_target_properties(writer_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  foreach(test IN ITEMS functions host keeper programs)
    add_dependencies(writer_${test}_test writer_${name})
  endforeach()
  if(CMAKE_CROSSCOMPILING)
    set_target_properties(writer_${name} PROPERTIES SUFFIX .foreign)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    file(GENERATE OUTPUT writer_${name} CONTENT "#!/bin/sh\nexec ${emulator} \"$0.foreign\" \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
endfunction()

test_program(levels levels.cpp weft::writer)
test_program(levels_to_notice levels.cpp weft::writer)
target_compile_definitions(writer_levels_to_notice PRIVATE WEFT_COMPILED_LEVEL=WEFT_LEVEL_NOTICE)
test_program(endings endings.c weft::writer)
target_compile_definitions(writer_endings PRIVATE _GNU_SOURCE)
test_program(lifetime lifetime.cpp weft::writer)
test_program(functions functions.cpp weft::functions)
target_compile_options(writer_functions PRIVATE -finstrument-functions)
test_program(counting counting.cpp "weft::functions;Threads::Threads;${CMAKE_DL_LIBS}")
target_compile_options(writer_counting PRIVATE -finstrument-functions)
foreach(name IN ITEMS first second)
  add_library(writer_counting_${name} MODULE programs/counting_plugin.c)
  target_compile_definitions(writer_counting_${name} PRIVATE NAME=${name})
  target_compile_options(writer_counting_${name} PRIVATE -finstrument-functions)
  set_target_properties(writer_counting_${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(writer_functions_test writer_counting_${name})
endforeach()
target_link_options(writer_counting_first PRIVATE LINKER:--build-id)
target_link_options(writer_counting_second PRIVATE LINKER:--build-id=none)

# The examples have looked for the compiler.
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  test_program(values values.f90 weft::fortran)
  target_compile_options(writer_values PRIVATE -std=f2018 -Wall -Wextra -fcheck=all)
endif()
