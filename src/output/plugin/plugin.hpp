// Output formats from shared objects.
#pragma once

#include <weft/plugin.h>

#include <memory>
#include <string>
#include <vector>

#include "output/files/destination.hpp"
#include "output/files/folder.hpp"
#include "output/format.hpp"

namespace weft::output {

// Whether the value of --to is a plugin's path: it has a slash, or ends in `.so`.
bool names_plugin(std::string_view format);

// It stays loaded. Throws std::invalid_argument if the file is no plugin that this version can run.
const weft_plugin& load_plugin(const std::string& path);

// One of `file` and `folder` is null, as the plugin asks.
std::unique_ptr<Format> make_plugin_format(const weft_plugin& plugin, std::string path,
                                           std::vector<std::string> options, Destination* file, Folder* folder);

}  // namespace weft::output
