#include "import/output.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>
#include <system_error>

namespace weft::import {
namespace {

namespace fs = std::filesystem;

std::runtime_error exists_error(const std::string& name) {
    return std::runtime_error{fmt::format("{}: already exists; remove it, or choose another --output", name)};
}

std::string count_of(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string run_name(std::size_t number) { return fmt::format("run-{}", number); }

}  // namespace

Output::Output(const std::string& path) : name_{path}, path_{fs::path{path}.lexically_normal()} {
    if (path.empty()) throw std::invalid_argument{"--output needs the name of a folder"};
    if (!path_.has_filename()) path_ = path_.parent_path();
    std::error_code error;
    const fs::file_status status = fs::symlink_status(path_, error);
    if (fs::exists(status) && (!fs::is_directory(status) || !fs::is_empty(path_, error) || path_ == "."))
        throw exists_error(name_);

    // Made now, so that nobody captures for an hour only to learn that the folder cannot be written.
    if (path_.has_parent_path()) fs::create_directories(path_.parent_path(), error);
    std::string pattern = path_.parent_path() / ".weft-import-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error{errno, std::generic_category(), name_};
    staging_ = pattern;
}

Output::~Output() {
    std::error_code ignored;
    fs::remove_all(staging_, ignored);
}

fs::path Output::add_trace() {
    if (traces_ == max_traces) throw std::runtime_error{"the input holds more runs than the limit of 10,000"};
    fs::path folder = staging_ / "runs" / run_name(++traces_);
    fs::create_directories(folder);
    return folder;
}

std::string Output::publish() {
    if (traces_ == 0) return {};
    // This replaces an empty folder, and nothing else.
    std::error_code error;
    fs::rename(traces_ == 1 ? staging_ / "runs" / run_name(1) : staging_ / "runs", path_, error);
    if (error == std::errc::directory_not_empty || error == std::errc::not_a_directory) throw exists_error(name_);
    if (error) throw std::system_error{error, name_};

    std::string line = fmt::format("Wrote {} in {} to {}", count_of(totals_.events, "event"),
                                   count_of(totals_.streams, "stream"), name_);
    if (traces_ > 1) line += fmt::format(", as the traces {} to {}", run_name(1), run_name(traces_));
    if (totals_.discarded != 0) line += fmt::format("; the target had discarded {}", totals_.discarded);
    return line + ".";
}

}  // namespace weft::import
