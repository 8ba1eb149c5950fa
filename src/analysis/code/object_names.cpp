#include "analysis/code/object_names.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>

#include "support/time_text.hpp"

namespace weft::analysis {
namespace {

std::string key_of(const ObjectNames::Object& object) {
    return object.build_id.empty() ? reader::printable(object.path) : object.build_id;
}

std::string_view take_column(std::string_view& line) {
    const std::string_view column = line.substr(0, line.find('\t'));
    line.remove_prefix(std::min(column.size() + 1, line.size()));
    return column;
}

template <typename Number>
bool parse_number(std::string_view text, Number& number, int base) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc{} && end == text.end();
}

}  // namespace

// A line that is damaged leaves its address to the file.
void ObjectNames::take_kept(std::string_view line) {
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::string_view key = take_column(line);
    std::uint64_t address = 0;
    if (!parse_number(take_column(line), address, 16)) return;
    Calls calls;
    while (!line.empty()) {
        symbols::ObjectFile::Place& place = calls.emplace_back();
        place.function = take_column(line);
        place.file = take_column(line);
        if (!parse_number(take_column(line), place.line, 10)) return;
    }
    known_[std::string{key}].try_emplace(address, std::move(calls));
}

std::string read_kept_symbols(const reader::Catalog& catalog) {
    std::string text;
    for (const reader::TraceFolder& folder : catalog.folders) {
        try {
            if (const std::optional<reader::File> file = folder.find(kept_symbols_file))
                text += reader::read_start(*file, file->size);
        } catch (const std::system_error&) {
            // The names then come from the programs, if those are there.
        }
        if (!text.empty() && !text.ends_with('\n')) text += '\n';
    }
    return text;
}

void ObjectNames::read_kept() {
    std::istringstream lines{read_kept_symbols(pass_->catalog())};
    for (std::string line; std::getline(lines, line);) take_kept(line);
}

std::string ObjectNames::path_of(const Object& object) const {
    if (code_files_.target_prefix.empty() || object.path == code_files_.firmware) return object.path;
    return std::filesystem::path{code_files_.target_prefix} / std::filesystem::path{object.path}.relative_path();
}

const symbols::ObjectFile* ObjectNames::file_of(const Object& object) {
    if (!code_files_.opens_files) return nullptr;
    File& file = files_[object.path];
    const std::string path = path_of(object);
    struct stat status {};
    if (!std::exchange(file.is_opened, true) && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
        file.changed_ns = Int128{status.st_mtim.tv_sec} * ns_per_second + status.st_mtim.tv_nsec;
        try {
            const auto opened = std::ranges::find(code_files_.opened, object.build_id, &symbols::ObjectFile::build_id);
            file.contents = opened != code_files_.opened.end() && !object.build_id.empty()
                                ? *opened
                                : std::make_shared<const symbols::ObjectFile>(path, code_files_.debug_folder);
            file.build_id = file.contents->build_id();
        } catch (const std::runtime_error&) {
            // Its functions are then named by their offsets.
        }
    }
    if (!file.contents) return nullptr;
    // The date of a copy says nothing, and the user vouches for it.
    const bool is_given = !code_files_.target_prefix.empty() || object.path == code_files_.firmware;
    if (object.build_id.empty())
        return is_given || object.loaded_unix_ns >= file.changed_ns ? file.contents.get() : nullptr;
    if (object.build_id == file.build_id) return file.contents.get();
    if (!std::exchange(file.has_warned, true)) {
        pass_->problems().add(Severity::warning, Cause::unreadable_file, path, std::nullopt,
                              "this is another build than the traced one, so it gives no names",
                              "put the file with the build id " + object.build_id + " there");
    }
    return nullptr;
}

const ObjectNames::Calls& ObjectNames::find(const Object& object, std::uint64_t address) {
    if (!std::exchange(has_read_kept_, true)) read_kept();
    std::map<std::uint64_t, Calls>& known = known_[key_of(object)];
    if (const auto found = known.find(address); found != known.end()) return found->second;
    const symbols::ObjectFile* file = file_of(object);
    return file != nullptr ? known[address] = file->calls_at(address) : nothing_;
}

std::string ObjectNames::kept_text() const {
    std::string text;
    for (const auto& [key, addresses] : known_) {
        for (const auto& [address, calls] : addresses) {
            text += fmt::format("{}\t{:x}", key, address);
            for (const auto& [function, file, line] : calls)
                text += fmt::format("\t{}\t{}\t{}", reader::printable(function), reader::printable(file), line);
            text += '\n';
        }
    }
    return text;
}

}  // namespace weft::analysis
