#include "analysis/code/keep_symbols.hpp"

#include <dlfcn.h>

#include <fstream>

#include "analysis/model/timeline.hpp"

namespace weft::analysis {

CodeFiles open_usual_libraries() {
    CodeFiles files;
    for (const char* function : {"malloc", "exp"}) {
        Dl_info library{};
        if (dladdr(dlsym(RTLD_DEFAULT, function), &library) == 0) continue;
        auto file = std::make_shared<const symbols::ObjectFile>(library.dli_fname);
        if (file->has_lines()) files.opened.push_back(std::move(file));
    }
    return files;
}

std::string find_symbols(const std::filesystem::path& folder, const CodeFiles& files) {
    Reader reader{folder};
    pass_of(reader).set_code_files(std::make_shared<const CodeFiles>(files));
    Sink nobody;
    Timeline timeline{pass_of(reader), {}, nobody, {.spans = false, .threads = false, .messages = false, .code = true}};
    timeline.take_all([](const EventView& /*event*/, bool /*is_edge*/) {}, 2);
    return timeline.object_names().kept_text();
}

void keep_symbols(const std::filesystem::path& folder, const std::string& text) {
    if (text.empty()) return;
    const std::filesystem::path path = folder / kept_symbols_file;
    std::ofstream file{path};
    if (!(file << text).flush())
        throw std::system_error{errno, std::generic_category(), path.string() + ": cannot keep the trace's symbols"};
}

}  // namespace weft::analysis
