#include "output/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "metadata/suggest.hpp"
#include "output/csv.hpp"
#include "output/jsonl.hpp"
#include "output/perfetto.hpp"
#include "output/plugin.hpp"
#include "reader/relay.hpp"

namespace weft::output {
namespace {

TextOptions text_options(const OutputOptions& options, const Destination& destination) {
    const char* terminal = std::getenv("TERM");
    TextOptions text = options.text;
    text.for_terminal = destination.is_terminal();
    text.color = options.color.value_or(text.for_terminal && std::getenv("NO_COLOR") == nullptr &&
                                        terminal != nullptr && std::string_view{terminal} != "dumb");
    return text;
}

}  // namespace

Output::Output(const OutputOptions& options, const Sources& sources) : labels_(options.labels), jobs_(options.jobs) {
    const std::string& format = options.format;
    std::error_code absent;
    const bool is_one_of_several = options.shard.has_value(), is_like_babeltrace = format == "text";
    if (!is_one_of_several && !is_like_babeltrace && !std::filesystem::is_empty(options.path, absent) && !absent)
        replaced_ = options.path;
    const auto folder = [&]() -> Folder& {
        if (options.path.empty() || options.path == "-")
            throw std::invalid_argument{fmt::format("{} output is a folder; name one with --output", format)};
        Folder::Rules rules{.replaces = options.mode != Destination::Mode::create};
        if (options.shard) rules.shard = {*options.shard, '.' + format, options.shard_source};
        return folder_.emplace(options.path, std::move(rules), sources);
    };
    const auto file = [&]() -> Destination& { return file_.emplace(options.path, options.mode, sources); };

    if (names_plugin(format)) {
        const weft_plugin& plugin = load_plugin(format);
        format_ = make_plugin_format(plugin, format, options.plugin_options, plugin.writes_folder ? nullptr : &file(),
                                     plugin.writes_folder ? &folder() : nullptr);
    } else if (format == "ctf" || format == "ctf2") {
        format_ = make_ctf_format(
            folder(), {format == "ctf" ? CtfVersion::ctf1_8 : CtfVersion::ctf2, options.purpose, options.pairs});
    } else if (format == "csv") {
        folder();
    } else if (format == "parquet") {
        format_ = options.make_parquet(folder(), options.labels, options.jobs);
    } else if (format == "perfetto") {
        if (file().is_terminal()) throw std::invalid_argument{"perfetto output is not text; name a file with --output"};
        format_ = make_perfetto_format(file_->buffer(), options.pairs, options.labels);
    } else if (format == "jsonl") {
        file();
        make_lines_ = [labels = options.labels](Buffer& buffer) { return make_jsonl_format(buffer, labels); };
    } else {
        make_lines_ = [text = text_options(options, file())](Buffer& buffer) { return make_text_format(buffer, text); };
    }
    if (make_lines_) format_ = make_lines_(file_->buffer());
}

std::uint64_t Output::write_all(Reader& reader) {
    const std::uint64_t events = !format_                   ? write_csv(reader, *folder_, labels_, jobs_)
                                 : make_lines_ && jobs_ > 1 ? write_lines(reader)
                                                            : output::write_all(reader, *format_);
    const auto slip = std::ranges::find(reader.problems(), Cause::selection, &Problem::cause);
    if (events == 0 && !replaced_.empty() && slip != reader.problems().end()) {
        throw std::invalid_argument{metadata::with_hint(
            fmt::format("{}, so {} is not replaced", slip->message, replaced_.string()), slip->hint)};
    }
    return events;
}

std::uint64_t Output::write_lines(Reader& reader) {
    // The text of nearly any batch. A longer one waits for its turn before it is whole.
    constexpr std::size_t text_bytes = 2 << 20;
    return reader::Runner::run(reader, jobs_, [&](reader::Runner& runner) {
        Buffer buffer{file_->descriptor(), text_bytes, [&] { runner.await_turn(); }};
        const std::unique_ptr<Format> lines = make_lines_(buffer);
        lines->start(reader);
        while (runner.take()) {
            if (const auto& time = runner.time_before()) lines->go_on_after(time->first, time->second);
            for (const EventView& event : runner.events()) lines->write(event);
            buffer.flush();
        }
    });
}

void Output::publish() { file_ ? file_->finish() : folder_->finish(); }

}  // namespace weft::output
