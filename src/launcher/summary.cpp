#include "launcher/summary.hpp"

#include <fmt/core.h>
#include <weft/reader.hpp>

#include <future>
#include <map>
#include <set>

#include "analysis/code/keep_symbols.hpp"
#include "analysis/model/timeline.hpp"
#include "inspect/describe.hpp"
#include "inspect/findings.hpp"
#include "launcher/first_finding.hpp"
#include "launcher/keepers.hpp"
#include "reader/tail.hpp"
#include "schema/entries.hpp"
#include "schema/query.hpp"
#include "support/time_text.hpp"

namespace weft::launcher {
namespace {

constexpr std::size_t most_lines = 12, most_partners = 3;

struct Partner {
    bool is_destination = false;
    std::int64_t peer = 0, tag = 0;

    std::string text() const {
        return fmt::format("{} {} with {}", is_destination ? "to" : "from",
                           peer < 0 ? "any rank" : fmt::format("rank {}", peer),
                           tag < 0 ? "any tag" : fmt::format("tag {}", tag));
    }
};

// What one thread was doing when its stream ended.
class Whereabouts {
public:
    void set_rank(std::int64_t rank) { rank_ = rank; }
    void set_process(std::optional<std::int64_t> id) { process_ = id; }
    std::optional<std::int64_t> process() const { return process_; }
    void pass_edge(const std::string& call, bool is_entry) {
        call_ = call;
        is_inside_ = is_entry;
        has_finalized_ = has_finalized_ || call_ == "MPI_Finalize";
        partners_.clear();
    }
    void take(const analysis::Transfer& transfer) {
        using analysis::Action;
        if (transfer.action == Action::send || transfer.action == Action::post) {
            partners_.push_back({transfer.action == Action::send, transfer.peer, transfer.tag});
            if (transfer.request != analysis::Transfer::no_request) pending_[transfer.request] = partners_.back();
        } else if (transfer.action == Action::receive || transfer.action == Action::cancel ||
                   transfer.action == Action::abandon) {
            pending_.erase(transfer.request);
        }
    }

    void note_sample() { has_samples_ = true; }
    bool has_samples() const { return has_samples_; }
    bool has_called_mpi() const { return !call_.empty(); }
    std::int64_t rank() const { return rank_; }
    bool is_inside() const { return is_inside_; }
    bool has_finished() const { return has_finalized_ && !is_inside_; }

    std::string text() const {
        std::vector<Partner> shown = partners_;
        const bool completes = call_.starts_with("MPI_Test") || (is_inside_ && call_.starts_with("MPI_Wait"));
        if (completes) {
            for (const auto& entry : pending_) shown.push_back(entry.second);
        }
        std::string text = (is_inside_ ? "in " : "after ") + call_;
        if (completes && !shown.empty())
            text += shown.size() == 1 ? ", with a receive pending" : ", with receives pending";
        for (std::size_t i = 0; i < std::min(shown.size(), most_partners); ++i)
            text += (i == 0 ? " " : ", ") + shown[i].text();
        if (shown.size() > most_partners) text += fmt::format(" and {} more", shown.size() - most_partners);
        return text;
    }

private:
    std::int64_t rank_ = -1;
    std::optional<std::int64_t> process_;
    std::string call_;
    bool is_inside_ = false, has_finalized_ = false, has_samples_ = false;
    std::vector<Partner> partners_;             // of the call
    std::map<std::uint64_t, Partner> pending_;  // receives, by request
};

class WhereaboutsFinder final : analysis::Sink {
public:
    // By stream.
    static std::vector<Whereabouts> find(Reader& reader) {
        pass_of(reader).set_code_files(
            std::make_shared<const analysis::CodeFiles>(analysis::CodeFiles{.opens_files = false}));
        WhereaboutsFinder finder{reader};
        std::vector<Whereabouts> streams(reader.streams().size());
        reader::visit_tails(reader, [&](const EventView& event) {
            finder.current_ = &streams[event.stream_index()];
            finder.timeline_.take(event);
            finder.current_->set_process(finder.timeline_.threads()[finder.timeline_.thread_of(event)].process_id);
        });
        return streams;
    }

private:
    explicit WhereaboutsFinder(Reader& reader)
        : timeline_(pass_of(reader), {}, *this,
                    {.threads = false, .messages = false, .code = true, .transfers = true}) {}

    void pass_edge(const analysis::Span& span, const EventView* event, bool is_entry) {
        const analysis::SpanName& name = timeline_.names()[span.name];
        if (!name.is_mpi_call || event == nullptr) return;
        current_->set_rank(timeline_.threads().track(span.track).rank.value_or(-1));
        current_->pass_edge(name.text, is_entry);
    }
    void opened(const analysis::Span& span, const EventView* event) override { pass_edge(span, event, true); }
    void closed(const analysis::Span& span, const EventView* event) override { pass_edge(span, event, false); }
    void sampled(const analysis::Sample& /*sample*/) override { current_->note_sample(); }
    void transferred(const analysis::Transfer& transfer) override { current_->take(transfer); }

    analysis::Timeline timeline_;
    Whereabouts* current_ = nullptr;
};

std::size_t count_processes(const std::vector<Whereabouts>& streams) {
    std::set<std::optional<std::int64_t>> ids;
    for (const Whereabouts& stream : streams) ids.insert(stream.process());
    return ids.size() - ids.count(std::nullopt);
}

std::string ranks_text(const std::set<std::int64_t>& ranks) {
    return inspect::ranks_text(std::vector<std::int32_t>(ranks.begin(), ranks.end()));
}

// The last calls of the ranks in `unknown` may not be in the trace. Those in `busy` have only samples in their last
// packets.
std::vector<std::string> describe_last_calls(const std::vector<Whereabouts>& streams,
                                             const std::set<std::int64_t>& unknown, std::set<std::int64_t> busy) {
    std::set<std::int64_t> finished, inside;
    for (const Whereabouts& stream : streams) {
        if (stream.has_finished()) finished.insert(stream.rank());
        if (stream.is_inside()) inside.insert(stream.rank());
        if (stream.has_called_mpi()) busy.erase(stream.rank());
    }
    // Of a rank's threads, those that are in a call say the most.
    std::map<std::string, std::set<std::int64_t>> by_place;
    for (const Whereabouts& stream : streams) {
        if (!stream.has_called_mpi() || finished.contains(stream.rank()) || unknown.contains(stream.rank())) continue;
        if (stream.is_inside() || !inside.contains(stream.rank())) by_place[stream.text()].insert(stream.rank());
    }
    for (const std::int64_t rank : unknown) {
        if (!finished.contains(rank)) by_place["not known, since the last calls may be missing"].insert(rank);
    }
    for (const std::int64_t rank : busy) {
        if (!unknown.contains(rank)) by_place["at work, long after any MPI call"].insert(rank);
    }
    if (by_place.empty()) return {};

    std::multimap<std::int64_t, std::string> by_first_rank;
    for (const auto& [place, ranks] : by_place)
        by_first_rank.emplace(*ranks.begin(), fmt::format("  {}: {}", ranks_text(ranks), place));
    std::vector<std::string> lines{"not every rank got through MPI_Finalize. The trace ends with"};
    for (const auto& entry : by_first_rank) {
        if (lines.size() <= most_lines) lines.push_back(entry.second);
    }
    if (by_place.size() > most_lines) lines.push_back(fmt::format("  and {} more", by_place.size() - most_lines));
    return lines;
}

// Says what has gone wrong, which is no reason to leave out the summary.
std::optional<std::string> try_to_keep_symbols(const std::filesystem::path& folder,
                                               const std::optional<FirstFinding>& finding,
                                               const analysis::CodeFiles& files) {
    try {
        analysis::keep_symbols(folder, finding ? finding->symbols : analysis::find_symbols(folder, files));
        return std::nullopt;
    } catch (const std::system_error& error) {
        return error.what();
    }
}

// For a command that the user may copy into a shell.
std::string shell_word(std::string word) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";
    if (word.starts_with('-')) word.insert(0, "./");
    if (word.find_first_not_of(plain) == std::string::npos) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
    return quoted + "'";
}

}  // namespace

std::vector<std::string> summarize(const std::filesystem::path& folder, const Diagnosis& diagnosis,
                                   const std::filesystem::path& keeper, const analysis::CodeFiles& files) {
    Reader reader = open_when_written(folder, keeper);
    const std::set<std::size_t> unfinished = reader::unfinished_streams(reader);
    const Int128* rank_count =
        reader.traces().empty() ? nullptr : find_environment<Int128>(*reader.traces()[0].schema, rank_count_entry);
    std::uint64_t bytes = 0, dropped = 0, traced = 0;
    for (const StreamInfo& stream : reader.streams()) {
        bytes += stream.bytes;
        dropped += stream.discarded_events;
        if (rank_count != nullptr && stream.id < *rank_count) ++traced;
    }
    // Beside the longer reading that follows.
    auto whereabouts =
        std::async(std::launch::async | std::launch::deferred, WhereaboutsFinder::find, std::ref(reader));
    const bool is_whole_job = rank_count != nullptr && traced == *rank_count && traced > 1 && unfinished.empty();
    const std::optional<FirstFinding> finding = is_whole_job ? find_first_finding(folder, bytes, files) : std::nullopt;
    const std::optional<std::string> symbols_fault = try_to_keep_symbols(folder, finding, files);
    const std::vector<Whereabouts> streams = whereabouts.get();
    bool may_lack_calls = false;
    std::set<std::int64_t> unknown_ranks, busy_ranks;
    std::optional<Range> times;
    for (const StreamInfo& stream : reader.streams()) {
        const std::size_t index = &stream - reader.streams().data();
        if (stream.discarded_events != 0 && streams[index].has_called_mpi()) may_lack_calls = true;
        const bool is_of_rank = rank_count != nullptr && stream.id < *rank_count;
        if (is_of_rank && streams[index].has_samples()) busy_ranks.insert(static_cast<std::int64_t>(stream.id));
        if (unfinished.contains(index) && (is_of_rank || streams[index].has_called_mpi()))
            unknown_ranks.insert(is_of_rank ? static_cast<std::int64_t>(stream.id) : streams[index].rank());
        // A program's own streams may have times of any kind.
        if (is_of_rank || rank_count == nullptr) times = hull(times, reader.time_range(index));
    }
    std::string subject = count_of(count_processes(streams), "process", "processes");
    if (rank_count != nullptr) {
        const auto all = static_cast<std::uint64_t>(*rank_count);
        subject = (traced == all ? "" : fmt::format("only {} of ", traced)) + count_of(all, "rank");
    }
    std::vector<std::string> lines{fmt::format("traced {} for {} into {} ({})", subject,
                                               duration_text(times ? times->high - times->low : 0), folder.string(),
                                               inspect::size_text(bytes))};
    const Diagnosis::Lines causes = rank_count == nullptr   ? diagnosis.known_causes()
                                    : traced != *rank_count ? diagnosis.of_missing_ranks()
                                                            : diagnosis.warnings();
    lines.insert(lines.end(), causes.begin(), causes.end());
    lines.insert(lines.end(), diagnosis.advice().begin(), diagnosis.advice().end());
    if (symbols_fault) lines.push_back(*symbols_fault);
    if (dropped != 0) lines.push_back(count_of(dropped, "event") + " had to be dropped");
    if (!unfinished.empty()) {
        lines.push_back(fmt::format("the end of {} may be missing: a writer still runs, or was killed with its keeper",
                                    count_of(unfinished.size(), "stream")));
        lines.push_back(fmt::format("to save what is left, run {} on the job's hosts", shell_word(keeper)));
    }
    // The last event of such a stream need not be its thread's last.
    const std::vector<std::string> last_calls =
        may_lack_calls ? std::vector<std::string>{} : describe_last_calls(streams, unknown_ranks, busy_ranks);
    lines.insert(lines.end(), last_calls.begin(), last_calls.end());
    if (finding && !finding->text.empty() && last_calls.empty()) lines.push_back(finding->text);
    lines.push_back("next, try: weft stats " + shell_word(folder));
    return lines;
}

}  // namespace weft::launcher
