#include "analysis/model/span_faults.hpp"

#include <fmt/core.h>

#include "support/count_text.hpp"

namespace weft::analysis {
namespace {

struct FaultText {
    std::string_view one, many, hint;
};

constexpr std::array<FaultText, fault_names.size()> fault_texts{{
    {"span ends but has no begin", "spans end but have no begin", "the begin is lost, or comes before the first event"},
    {"span lacks its end", "spans lack their ends", "the end is lost, or spans overlap"},
    {"span is still open at the last event", "spans are still open at the last event", ""},
    {"span was open while events were lost", "spans were open while events were lost",
     "such a span has no time, since its end may be among those events"},
    {"span is not followed", "spans are not followed", "a million are open already"},
    {"event makes no span, since the trace does not say which thread it is of",
     "events make no spans, since the trace does not say which thread they are of", ""},
}};

}  // namespace

void SpanFaults::add(Fault fault, std::string_view name, std::string_view track, std::string_view advice) {
    Kind& kind = kinds_[static_cast<std::size_t>(fault)];
    if (kind.count++ != 0) return;
    kind.example = fmt::format("`{}`{}{}", name, track.empty() ? "" : " on ", track);
    kind.advice = advice;
}

void SpanFaults::add(const SpanFaults& later) {
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
        const std::uint64_t count = kinds_[i].count + later.kinds_[i].count;
        if (kinds_[i].count == 0) kinds_[i] = later.kinds_[i];
        kinds_[i].count = count;
    }
}

void SpanFaults::report(reader::ProblemLog& problems) const {
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
        const auto& [count, example, advice] = kinds_[i];
        const FaultText& text = fault_texts[i];
        if (count == 0) continue;
        problems.add(Severity::warning, Cause::unbalanced_spans,
                     fmt::format("{} {}{} {}", grouped(count), count == 1 ? text.one : text.many,
                                 count == 1 ? ":" : ", such as", example),
                     advice.empty() ? std::string{text.hint} : advice);
    }
}

}  // namespace weft::analysis
