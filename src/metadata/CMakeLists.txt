find_package(nlohmann_json REQUIRED)

weft_layer(metadata
  SOURCES
    assemble.cpp container.cpp ctf2_fields.cpp ctf2_fragments.cpp ctf2_object.cpp ctf2_roles.cpp ctf2_text.cpp
    diagnostics.cpp draft.cpp expand.cpp json.cpp labels.cpp metadata.cpp suggest.cpp tsdl_attributes.cpp tsdl_blocks.cpp
    tsdl_lexer.cpp tsdl_roles.cpp tsdl_scalars.cpp tsdl_types.cpp vocabulary.cpp wide_text.cpp
  USES weft_schema fmt::fmt)
target_link_libraries(weft_metadata PRIVATE nlohmann_json::nlohmann_json)
