# How Weft's targets are declared, and the flags that they share.

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The hot paths say themselves what is inlined, so -O3 would only lengthen the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wno-sign-conversion>"
                    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports an overlap in every `"text" + std::string` (GCC bug 105329).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
  # It takes the sources that WEFT_UNITY includes for headers.
  add_compile_options($<$<AND:$<BOOL:${WEFT_UNITY}>,$<COMPILE_LANGUAGE:CXX>>:-Wno-subobject-linkage>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It blames the caller for what libstdc++ 12 uses inside std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()
# Pairing two 64-bit fields into one vector load stalls when they were just stored one by one, as a cursor's are.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-tree-slp-vectorize>)
if(WEFT_DEVELOPER)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
if(WEFT_SANITIZERS)
  add_compile_options(${WEFT_SANITIZED_LEVEL} -g1 -fno-omit-frame-pointer -fsanitize=${WEFT_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${WEFT_SANITIZERS})
endif()

# weft_layer(NAME SOURCES file... [USES target...])
#
# The static library weft_NAME, for the folder src/NAME. Its private headers are spelled "NAME/header.hpp", and are
# found through a link that only the layer's users have on their include path. So an include that goes against the
# architecture does not compile.
function(weft_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  add_library(weft_${name} STATIC ${arg_SOURCES})
  target_include_directories(weft_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(weft_${name} PUBLIC ${arg_USES})
  set_target_properties(weft_${name} PROPERTIES UNITY_BUILD ${WEFT_UNITY})
endfunction()

# weft_embed(TARGET HEADER FUNCTION FOLDER GLOB...)
#
# Builds the text files below the folder into the target, as what the function returns. The header declares it.
function(weft_embed target header function folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Embed.cmake)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -D output=${source} -D header=${header} -D function=${function}
      -D folder=${CMAKE_CURRENT_SOURCE_DIR}/${folder} -D "files=${files}" -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
  # clang-tidy runs before it is made.
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# weft_public_library(NAME)
#
# The shared library weft::NAME that users link: the layer NAME and what it uses, exporting only what is marked WEFT_API.
function(weft_public_library name)
  set(target weft-${name})
  add_library(${target} SHARED $<TARGET_OBJECTS:weft_${name}>)
  add_library(weft::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE weft_${name})
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS ${target} EXPORT weft)
endfunction()
