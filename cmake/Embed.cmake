# cmake -D output=FILE -D header=HEADER -D function=NAME -D folder=FOLDER -D files=FILE;... -P Embed.cmake: see weft_embed().
set(entries "")
foreach(path IN LISTS files)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${folder} OUTPUT_VARIABLE name)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${digits}")
  string(APPEND entries "        {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${output} "#include \"${header}\"

std::span<const weft::EmbeddedFile> ${function}() {
    static const EmbeddedFile files[] = {
${entries}    };
    return files;
}
")
