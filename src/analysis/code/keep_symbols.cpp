#include "analysis/code/keep_symbols.hpp"

#include <fstream>

#include "analysis/model/timeline.hpp"

namespace weft::analysis {

void keep_symbols(const std::filesystem::path& folder) {
    Reader reader{folder};
    Sink nobody;
    Timeline timeline{pass_of(reader), {}, nobody, {.spans = false, .threads = false, .messages = false, .code = true}};
    timeline.take_all([](const EventView& /*event*/, bool /*is_edge*/) {}, 2);
    const std::string text = timeline.object_names().kept_text();
    if (text.empty()) return;
    const std::filesystem::path path = folder / kept_symbols_file;
    std::ofstream file{path};
    if (!(file << text).flush())
        throw std::system_error{errno, std::generic_category(), path.string() + ": cannot keep the trace's symbols"};
}

}  // namespace weft::analysis
