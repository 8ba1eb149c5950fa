find_package(nlohmann_json REQUIRED)

weft_layer(metadata
  SOURCES
    assemble.cpp container.cpp diagnostics.cpp draft.cpp expand.cpp labels.cpp metadata.cpp numbered_names.cpp vocabulary.cpp wide_text.cpp
    ctf2/fields.cpp ctf2/fragments.cpp ctf2/json.cpp ctf2/object.cpp ctf2/roles.cpp ctf2/text.cpp
    tsdl/attributes.cpp tsdl/blocks.cpp tsdl/lexer.cpp tsdl/roles.cpp tsdl/scalars.cpp tsdl/types.cpp
  USES weft_schema weft_support)
target_link_libraries(weft_metadata PRIVATE nlohmann_json::nlohmann_json)
