#include "reader/select/selection_text.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include "reader/select/selector.hpp"
#include "support/suggest.hpp"

namespace weft::reader {

std::vector<std::string> split_at_commas(std::string_view list) {
    std::vector<std::string> items;
    for (std::size_t start = 0; start <= list.size();) {
        const std::size_t end = std::min(list.find(',', start), list.size());
        const std::string_view item = list.substr(start, end - start);
        const std::size_t first = item.find_first_not_of(' ');
        if (first == std::string_view::npos)
            throw std::invalid_argument{fmt::format("the list `{}` has an empty item", list)};
        items.emplace_back(item.substr(first, item.find_last_not_of(' ') + 1 - first));
        start = end + 1;
    }
    return items;
}

namespace {

std::optional<Range> parse_ids(const std::string& text) {
    const char* const end = text.data() + text.size();
    std::uint64_t low = 0, high = 0;
    auto result = std::from_chars(text.data(), end, low);
    high = low;
    if (result.ec == std::errc{} && result.ptr != end && *result.ptr == '-')
        result = std::from_chars(result.ptr + 1, end, high);
    if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
    if (low > high) throw std::invalid_argument{fmt::format("the range of streams `{}` ends before it starts", text)};
    return Range{low, high};
}

TieBreak parse_tie_break(const std::string& text) {
    const std::size_t colon = text.find(':');
    const std::string kind = text.substr(0, colon);
    const std::string argument = colon == std::string::npos ? "" : text.substr(colon + 1);
    const auto is = [&](const char* name, bool takes_argument) {
        return strcasecmp(kind.c_str(), name) == 0 && argument.empty() != takes_argument;
    };
    if (is("stream", false)) return TieBreak::stream();
    if (is("file", false)) return TieBreak::file();
    if (is("field", true)) return TieBreak::field(argument);
    if (is("event", true)) return TieBreak::events(split_at_commas(argument));
    throw std::invalid_argument{
        fmt::format("`{}` is not a tie-break: write `stream`, `file`, `field:NAME` or `event:GLOB,GLOB...`", text)};
}

std::optional<TracePart> part_of(const std::string& text) {
    const char* const end = text.data() + text.size();
    TracePart part{0, 0};
    auto result = std::from_chars(text.data(), end, part.index);
    if (result.ec == std::errc{} && *result.ptr == '/') result = std::from_chars(result.ptr + 1, end, part.count);
    if (result.ec != std::errc{} || result.ptr != end || part.index >= part.count) return std::nullopt;
    return part;
}

}  // namespace

std::optional<TracePart> part_from_launcher() {
    // MPI's come first, since mpirun under Slurm starts one task for each host. SLURM_NTASKS would not do: a batch
    // script has it too, and is only one process.
    for (const auto& [index, count] : {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                       {"PMI_RANK", "PMI_SIZE"},
                                       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
        const char *index_text = std::getenv(index), *count_text = std::getenv(count);
        if (index_text != nullptr && count_text != nullptr)
            return part_of(fmt::format("{}/{}", index_text, count_text));
    }
    return std::nullopt;
}

TracePart parse_part(const std::string& text) {
    if (strcasecmp(text.c_str(), "auto") == 0) {
        if (const std::optional<TracePart> part = part_from_launcher()) return *part;
        throw std::invalid_argument{"`--shard auto` works under mpirun or srun; elsewhere, write `K/N`"};
    }
    if (const std::optional<TracePart> part = part_of(text)) return *part;
    throw std::invalid_argument{fmt::format("`{}` is not a shard: write `K/N`, with K from 0 to N-1, or `auto`", text)};
}

TypedSelection::TypedSelection(const SelectionText& text) : utc_(text.utc), is_growing_(text.is_growing) {
    if (!text.time_range.empty()) {
        if (!text.begin.empty() || !text.end.empty())
            throw std::invalid_argument{"give --timerange, or --begin and --end, but not both"};
        const std::vector<std::string> ends = split_at_commas(text.time_range);
        if (ends.size() != 2)
            throw std::invalid_argument{fmt::format("`{}` is not a range of time: write `BEGIN,END`", text.time_range)};
        begin_.emplace(ends[0], text.utc);
        end_.emplace(ends[1], text.utc);
    }
    if (!text.begin.empty()) begin_.emplace(text.begin, text.utc);
    if (!text.end.empty()) end_.emplace(text.end, text.utc);
    selection_.part = text.part;
    selection_.stream_intersection = text.stream_intersection;
    for (const std::string& list : text.events) {
        for (std::string& glob : split_at_commas(list)) selection_.events.push_back(std::move(glob));
    }
    for (const std::string& list : text.streams) {
        for (std::string& item : split_at_commas(list)) {
            if (const std::optional<Range> ids = parse_ids(item)) {
                selection_.stream_ids.push_back(*ids);
            } else {
                selection_.stream_files.push_back(std::move(item));
            }
        }
    }
    for (const std::string& tie_break : text.tie_breaks) selection_.tie_breaks.push_back(parse_tie_break(tie_break));
    for (const std::string& condition : text.conditions) {
        parse_expression(condition);
        selection_.where += fmt::format("{}({})", selection_.where.empty() ? "" : " and ", condition);
    }
}

Selection TypedSelection::resolve(const Reader& reader) const {
    if (!is_growing_ && !reader.traces().empty()) {
        chosen_classes(catalog_of(reader), selection_.events, [](const std::string& message, const std::string& hint) {
            throw std::invalid_argument{with_hint(message, hint)};
        });
    }
    const bool needs_trace = (begin_ && begin_->needs_trace()) || (end_ && end_->needs_trace());
    const Range trace = needs_trace ? reader.time_range().value_or(Range{}) : Range{};
    Selection selection = selection_;
    if (begin_) selection.begin_ns = begin_->resolve(trace, is_growing_);
    if (end_) {
        selection.end_ns = selection.begin_ns ? end_->resolve_after(*selection.begin_ns, trace, is_growing_)
                                              : end_->resolve(trace, is_growing_);
    }
    if (begin_ && end_ && selection.begin_ns > selection.end_ns)
        throw std::invalid_argument{"the range of time ends before it begins"};
    return selection;
}

void TypedSelection::apply(const Selection& selection, Reader& reader) {
    try {
        reader.select(selection);
    } catch (const std::out_of_range& unknown_field) {
        throw std::invalid_argument{unknown_field.what()};
    }
}

void TypedSelection::explain_emptiness(Reader& reader) const {
    const std::optional<Range> range = begin_ || end_ ? reader.time_range() : std::nullopt;
    if (!range) return;
    const Selection selection = resolve(reader);
    if (selection.begin_ns.value_or(range->low) <= range->high && selection.end_ns.value_or(range->high) >= range->low)
        return;
    const auto show = [&](Int128 ns) {
        const std::optional<std::string> date = ns >= 0 ? format_date_and_time(ns / ns_per_second, utc_) : std::nullopt;
        return format_seconds(ns) + (date ? fmt::format(" s ({})", *date) : " s");
    };
    pass_of(reader).problems().add(Severity::warning, Cause::selection, "the range of time is outside the trace",
                                   fmt::format("that runs from {} to {}", show(range->low), show(range->high)));
}

}  // namespace weft::reader
