// The man page and the shell's completions, which are made of the same declarations as --help.
#pragma once

#include <span>
#include <string>

namespace CLI {
class App;
}

namespace weft::cli {

// In roff.
std::string man_page(CLI::App& app);

// What the last of the words after `weft` may become, one to a line. Files are left to the shell.
std::string completions(CLI::App& app, std::span<const std::string> words);

}  // namespace weft::cli
