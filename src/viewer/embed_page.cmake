# cmake -D output=page.cpp -D files=FILE;... -P embed_page.cmake: writes the definition of page_files().
set(entries "")
foreach(path IN LISTS files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${digits}")
  string(APPEND entries "        {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${output} "#include \"viewer/page.hpp\"

std::span<const weft::viewer::PageFile> weft::viewer::page_files() {
    static const PageFile files[] = {
${entries}    };
    return files;
}
")
