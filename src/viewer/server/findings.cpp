#include "viewer/server/findings.hpp"

#include <sstream>

#include "inspect/findings.hpp"
#include "viewer/index/lookup.hpp"
#include "viewer/insights/waits.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

struct Paragraph {
    std::string text;
    std::size_t number = 0;  // of an item of the list, from 1
};

// Undoes the wrapping of the report, whose items are indented and start with their number.
std::vector<Paragraph> paragraphs_of(const std::string& report) {
    std::vector<Paragraph> paragraphs;
    std::size_t items = 0;
    std::istringstream lines{report};
    for (std::string line; std::getline(lines, line);) {
        const std::size_t indent = line.find_first_not_of(' ');
        if (indent == std::string::npos) continue;
        if (const std::string label = fmt::format("  {}. ", items + 1); line.starts_with(label)) {
            paragraphs.push_back({line.substr(label.size()), ++items});
        } else if (paragraphs.empty() || (indent == 0 && paragraphs.back().number != 0)) {
            paragraphs.push_back({line});
        } else {
            paragraphs.back().text += ' ' + line.substr(indent);
        }
    }
    return paragraphs;
}

// The lanes of one job's ranks.
class JobLanes {
public:
    JobLanes(const analysis::JobTotals& job, const Index& index, const reader::Catalog& catalog)
        : index_(index), ranks_(index.lanes_of_ranks()) {
        const auto& origins = catalog.origins.all;
        if (std::ranges::count(origins, job.origin_name, &reader::Origin::name) != 1) ranks_.clear();
        origin_ = static_cast<std::uint32_t>(std::ranges::find(origins, job.origin_name, &reader::Origin::name) -
                                             origins.begin());
    }

    Interval longest_of(const analysis::WaitTotals& waits) const {
        return {index_.position_of(waits.longest.low), index_.position_of(waits.longest.high)};
    }
    // As JSON.
    std::string lane(std::int32_t rank, Interval when) const {
        const std::optional<LaneId> found = lane_in_call(index_, ranks_, {origin_, rank}, when);
        return found ? std::to_string(*found) : "null";
    }
    std::string describe(const analysis::WaitTotals& waits) const {
        const Interval when = longest_of(waits);
        return fmt::format(R"({{"lane":{},"causeLane":{},"rank":{},"cause":{},"call":{},{}}})",
                           lane(waits.longest_rank, when), lane(waits.cause, {when.end, when.end}), waits.longest_rank,
                           waits.cause, json::text(waits.call), json::ends(when));
    }
    // The call with which the rank that is to blame ends the longest. Empty if it enters none then.
    std::string_view late_call(const analysis::WaitTotals& waits) const {
        const Position end = longest_of(waits).end;
        const std::optional<LaneId> id = lane_in_call(index_, ranks_, {origin_, waits.cause}, {end, end});
        const int depth = id ? depth_at(index_, index_.lanes[*id], end) : -1;
        if (!id || depth < 0) return {};
        const std::optional<Item> call = span_near(index_, index_.lanes[*id].rows[depth], end, 0);
        if (!call || call->when.begin != end) return {};
        return index_.labels[label_of(call->value)].text;
    }

private:
    const Index& index_;
    RankLanes ranks_;
    std::uint32_t origin_ = 0;
};

// Whether a place such as `the code between MPI_Recv and MPI_Send` ends with that call.
bool leads_to(std::string_view place, std::string_view call) {
    for (const std::string_view word : {" and ", "before ", "calls of "}) {
        if (const std::size_t found = place.rfind(word); found != place.npos) place.remove_prefix(found);
    }
    const std::size_t found = place.find(call), end = found + call.size();
    return !call.empty() && found != place.npos && (end == place.size() || place[end] == ' ' || place[end] == ')');
}

// A wait says which rank is to blame, but not which of its delays. So this takes the place where most is waited for
// the call after the delay, or else for the delay's ranks at all.
const analysis::WaitTotals* waits_for(const analysis::JobTotals& job, const analysis::Delay& delay,
                                      const JobLanes& lanes) {
    const analysis::WaitTotals* first = nullptr;
    for (const analysis::WaitTotals& waits : job.waits) {
        for (const analysis::Delay::Part& part : delay.parts) {
            if (!std::ranges::binary_search(part.ranks, waits.cause)) continue;
            if (leads_to(part.place, lanes.late_call(waits))) return &waits;
            if (first == nullptr) first = &waits;
        }
    }
    return first;
}

}  // namespace

std::string describe_findings(const analysis::Totals& totals, const Index& index, const reader::Catalog& catalog) {
    std::vector<std::string> findings;
    const auto add = [&](const Paragraph& paragraph, std::string_view wait) {
        findings.push_back(fmt::format(R"({{"text":{},"number":{},"wait":{}}})", output::json_string(paragraph.text),
                                       paragraph.number, wait));
    };
    for (const analysis::JobTotals& job : totals.jobs) {
        const JobLanes lanes{job, index, catalog};
        for (const Paragraph& paragraph : paragraphs_of(inspect::findings_text(job, totals.jobs.size() > 1))) {
            const std::vector<analysis::Delay>& delays = job.diagnosis.delays;
            const bool is_delay = paragraph.number != 0 && paragraph.number <= delays.size();
            const analysis::WaitTotals* waits =
                is_delay ? waits_for(job, delays[paragraph.number - 1], lanes) : nullptr;
            add(paragraph, waits != nullptr ? lanes.describe(*waits) : "null");
        }
    }
    for (const Paragraph& paragraph : paragraphs_of(inspect::threads_findings_text(totals.openmp, totals.jobs.empty())))
        add(paragraph, "null");
    return fmt::format("[{}]", fmt::join(findings, ","));
}

std::string describe_wait_lanes(const analysis::JobTotals& job, const Index& index, const reader::Catalog& catalog) {
    const JobLanes lanes{job, index, catalog};
    return json::array(job.waits, [&](const analysis::WaitTotals& waits) { return lanes.describe(waits); });
}

}  // namespace weft::viewer
