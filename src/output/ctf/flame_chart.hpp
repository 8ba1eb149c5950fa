// Spans as the function events from which Trace Compass draws its flame chart, and the file that names their addresses.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/model/timeline.hpp"
#include "output/ctf/trace_copy.hpp"

namespace weft::output::ctf {

class FlameChart {
public:
    static constexpr std::string_view symbol_file = ".symbols.txt";

    explicit FlameChart(TraceCopy& trace);

    // Whether a span of this kind needs events, as Trace Compass does not know the trace's own.
    bool restates(analysis::SpanKind kind) const;
    // Time must not go back.
    void write(bool is_entry, std::uint64_t cycles, const analysis::Span& span, const analysis::Timeline& timeline);
    // For a function, which has its events already.
    void name(const analysis::Span& span, const analysis::Timeline& timeline);
    // Returns whether there are symbols, and so a file.
    bool finish(Folder& folder);

private:
    void start();

    TraceCopy& trace_;
    bool is_kernel_, is_lttng_;
    std::optional<TraceCopy::AddedStream> stream_;
    std::map<analysis::TrackId, std::int64_t> thread_ids_;
    std::map<std::uint64_t, std::string> symbols_;
};

}  // namespace weft::output::ctf
