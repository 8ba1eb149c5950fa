#include "import/output.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <vector>

#include "support/count_text.hpp"

namespace weft::import {
namespace {

namespace fs = std::filesystem;

const std::string& not_empty(const std::string& path) {
    if (path.empty()) throw std::invalid_argument{"--output needs the name of a folder"};
    return path;
}

std::string run_name(std::size_t number) { return fmt::format("run-{}", number); }

}  // namespace

// An import may be the only copy of what a target sent.
Output::Output(const Job& job)
    : folder_{not_empty(job.output),
              {.is_replaceable = false},
              {.files = {job.input == "-" ? "/dev/stdin" : job.input, job.elf}}} {}

void Output::start_trace() {
    if (traces_ == max_traces) throw std::runtime_error{"the input holds more runs than the limit of 10,000"};
    if (++traces_ != 2) return;
    const std::vector<fs::path> files(fs::directory_iterator{folder_.staged()}, fs::directory_iterator{});
    const fs::path first = folder_.staged() / run_name(1);
    fs::create_directory(first);
    for (const fs::path& file : files) fs::rename(file, first / file.filename());
}

void Output::append(const std::string& file, std::string_view bytes) {
    folder_.append(traces_ == 1 ? file : run_name(traces_) + '/' + file, bytes);
}

std::string Output::publish() {
    if (traces_ == 0) return {};
    folder_.finish();
    std::string line = fmt::format("Wrote {} in {} to {}", count_of(totals_.events, "event"),
                                   count_of(totals_.streams, "stream"), folder_.name().string());
    if (traces_ > 1) line += fmt::format(", as the traces {} to {}", run_name(1), run_name(traces_));
    if (totals_.discarded != 0) line += fmt::format("; the target had discarded {}", grouped(totals_.discarded));
    return line + ".";
}

}  // namespace weft::import
