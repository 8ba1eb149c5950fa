#include "output/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "output/plugin/plugin.hpp"
#include "reader/parallel/executor.hpp"
#include "support/suggest.hpp"

namespace weft::output {

Output::Output(const OutputOptions& options, const Sources& sources)
    :  // Each thread would read all that the processes have loaded.
      jobs_(options.text.debug_info != DebugInfoStyle::none ? 1 : options.jobs) {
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

    if (const FormatKind* kind = find_format(format); kind == nullptr) {
        const weft_plugin& plugin = load_plugin(format);
        if (options.follows && plugin.version < 2)
            throw std::invalid_argument{format + " expects all classes at its start; build it again to use --follow"};
        format_ = make_plugin_format(plugin, format, options.plugin_options, plugin.writes_folder ? nullptr : &file(),
                                     plugin.writes_folder ? &folder() : nullptr);
    } else if (kind->into_lines != nullptr) {
        make_lines_ = kind->into_lines(options, file());
        format_ = make_lines_(file_->buffer());
    } else {
        format_ = kind->writes_folder() ? kind->into_folder(options, folder()) : kind->into_file(options, file());
    }
}

std::uint64_t Output::write_all(Reader& reader) {
    const std::uint64_t events = make_lines_ && jobs_ > 1 ? write_lines(reader) : output::write_all(reader, *format_);
    const auto slip = std::ranges::find(reader.problems(), Cause::selection, &Problem::cause);
    if (events == 0 && !replaced_.empty() && slip != reader.problems().end()) {
        throw std::invalid_argument{
            with_hint(fmt::format("{}, so {} is not replaced", slip->message, replaced_.string()), slip->hint)};
    }
    return events;
}

void Output::write_round(Reader& reader) {
    format_->start(reader);
    format_->write_events(reader);
    format_->end_round();
}

std::uint64_t Output::write_lines(Reader& reader) {
    // The text of nearly any slice. A longer one waits for its turn before it is whole.
    constexpr std::size_t text_bytes = 2 << 20;
    return reader::Executor{pass_of(reader), jobs_}.by_slice([&](reader::Slices& slices) {
        Buffer buffer{file_->descriptor(), text_bytes, [&] { slices.await_turn(); }};
        const std::unique_ptr<Format> lines = make_lines_(buffer);
        lines->start(reader);
        while (const reader::Slice* slice = slices.next()) {
            if (const auto& time = slice->time_before()) lines->go_on_after(time->ns, time->cycles);
            for (const EventView& event : slice->events()) lines->write(event);
            buffer.flush();
        }
    });
}

void Output::publish() { file_ ? file_->finish() : folder_->finish(); }

}  // namespace weft::output
