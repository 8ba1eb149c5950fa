#include "viewer/server/session.hpp"

#include <fmt/core.h>

#include "reader/pass.hpp"
#include "reader/select/expression.hpp"
#include "reader/select/selection_text.hpp"
#include "support/count_text.hpp"
#include "viewer/insights/insight_finder.hpp"

namespace weft::viewer {

std::string title_of(const std::vector<std::filesystem::path>& folders) {
    const std::filesystem::path first = (std::filesystem::absolute(folders.front()) / "").lexically_normal();
    const std::string name = first.parent_path().filename();
    return folders.size() == 1 ? name : fmt::format("{} and {} more", name, folders.size() - 1);
}

Session::Session(Reader& reader, Source source, std::function<bool()> should_stop)
    : reader_(reader),
      source_(std::move(source)),
      should_stop_(std::move(should_stop)),
      indexer_(reader, source_.pairs, index_) {
    pass_of(reader).on_read([this](std::size_t bytes) {
        if (std::this_thread::get_id() == indexing_thread_) indexed_bytes_ += static_cast<double>(bytes);
        pause();
    });
}

Session::~Session() { pass_of(reader_).on_read(nullptr); }

void Session::pause() {
    if (should_stop_()) throw Abandoned{};
    turns_.offer();
}

void Session::build_index(const std::function<void(std::uint64_t)>& when_read) {
    const auto turn = take_turn();
    const auto fail = [&](std::string_view cause) {
        failure_ = fmt::format("{}, so only the first {} events are shown; select fewer, with --begin and --end", cause,
                               grouped(index_.selected_events()));
    };
    try {
        try {
            all_bytes_ = pass_of(reader_).bytes_to_read();
            indexer_.run(source_.jobs, [this] { pause(); });
        } catch (const std::bad_alloc&) {
            fail("out of memory");
        } catch (const std::length_error& error) {
            fail(error.what());
        }
        when_read(index_.selected_events());
        is_done_ = true;
    } catch (const Abandoned&) {
        // The program is ending.
    }
}

void Session::throw_if_failed() const {
    if (!failure_.empty()) throw std::runtime_error{failure_};
}

// With a clock, it agrees with how much of the timeline is drawn.
double Session::share_done() const {
    if (is_done_ || !index_.when) return is_done_ ? 1 : 0;
    const double done = index_.has_clock ? static_cast<double>(index_.when->length()) : indexed_bytes_;
    const double all = index_.has_clock ? static_cast<double>(axis()->length()) : all_bytes_;
    return std::min(done / std::max(all, 1.0), 0.99);
}

std::optional<Interval> Session::axis() const {
    std::optional<Interval> axis = index_.when;
    if (axis && !is_done_ && indexer_.expected()) axis->end = std::max(axis->end, indexer_.expected()->end);
    return axis;
}

Replay Session::replay(Interval range, std::string_view where, std::uint64_t from) {
    return {reader_, index_, [this] { pause(); }, range, where, from};
}

const std::vector<Series>* Session::matches(const std::string& where) const {
    const auto found = std::ranges::find(searches_, where, &Search::where);
    return found != searches_.end() ? &found->by_lane() : nullptr;
}

void Session::search(const std::string& where, Replay::Deadline deadline,
                     const std::function<void(const Search&)>& use) {
    const std::lock_guard alone{searching_};
    const auto turn = take_turn();
    if (const auto known = std::ranges::find(searches_, where, &Search::where); known != searches_.end()) {
        searches_.splice(searches_.begin(), searches_, known);
    } else {
        searches_.emplace_front(
            reader_, index_, [this] { pause(); }, where);
        if (searches_.size() > kept_searches) searches_.pop_back();
    }
    searches_.front().advance(deadline);
    use(searches_.front());
}

std::string Session::changed_file() const {
    if (source_.edition != 0) return "";
    const reader::File* last = nullptr;
    for (const reader::Lane& lane : catalog_of(reader_).lanes) {
        for (const reader::PacketRun& run : lane.runs) {
            if (std::exchange(last, run.file) == run.file || run.file->stored) continue;
            std::error_code error;
            if (std::filesystem::file_size(run.file->path, error) < run.file->size || error) return run.file->path;
        }
    }
    return "";
}

void Session::require_same_files() const {
    if (const std::string file = changed_file(); !file.empty())
        throw std::runtime_error{file + " has shrunk or gone since it was read; start `weft view` again"};
}

void Session::start_reading_again(Reader& reader, const Selection& selection,
                                  const std::function<bool()>& is_abandoned) {
    require_same_files();
    pass_of(reader).on_read([this, is_abandoned](std::size_t /*bytes*/) {
        if (is_abandoned() || should_stop_()) throw Abandoned{};
    });
    if (index_.has_clock && std::ranges::none_of(reader_.streams(), &StreamInfo::clock))
        pass_of(reader).apply_range_to_field_times();
    reader::TypedSelection::apply(selection, reader);
}

// It waits for any statistics, since the two together would take twice the memory.
void Session::find_insights() {
    const std::lock_guard alone{adding_up_};
    auto turn = take_turn();
    if (should_stop_()) throw Abandoned{};
    if (!is_done_) throw std::invalid_argument{"the trace is still being read"};
    if (index_.insights || !failure_.empty()) return;
    start_reading_again(sum_reader_, pass_of(reader_).selection(), [] { return false; });
    InsightFinder finder{pass_of(sum_reader_), source_.pairs, index_, source_.jobs};
    turn.unlock();
    finder.run();
    turn.lock();
    finder.add_to(index_);
}

analysis::Totals Session::add_up_again(Reader& reader, Part part) const {
    return analysis::add_up(
        reader, source_.pairs,
        {.part = part, .jobs = source_.jobs, .lists_owners = false, .graph_budget_bytes = graph_budget_bytes});
}

analysis::Totals Session::totals() {
    const std::lock_guard alone{adding_up_};
    start_reading_again(sum_reader_, pass_of(reader_).selection(), [] { return false; });
    return add_up_again(sum_reader_, Part::all);
}

std::string Session::add_up(std::optional<Interval> range, const std::string& where, Part part,
                            const std::string& asker, const std::function<std::string(analysis::Totals)>& describe) {
    const bool is_whole = !range && where.empty(), is_of_spans_only = part == Part::spans;
    Selection selection = pass_of(reader_).selection();
    auto turn = take_turn();
    if (is_whole && !whole_totals_.empty()) return whole_totals_;
    const bool is_final = is_done_;  // the answer names lanes, which may not be there yet
    if (range && index_.has_clock) {
        const Int128 begin = index_.origin_ns + range->begin, end = index_.origin_ns + range->end;
        selection.begin_ns = std::max(begin, selection.begin_ns.value_or(begin));
        selection.end_ns = std::min(end, selection.end_ns.value_or(end));
    }
    turn.unlock();
    if (!where.empty()) {
        reader::parse_expression(where);  // by itself, so that it cannot reach out of its brackets
        selection.where = selection.where.empty() ? where : fmt::format("({}) and ({})", selection.where, where);
    }

    const auto is_abandoned = std::make_shared<std::atomic<bool>>(false);
    if (const std::lock_guard lock{asking_}; !asker.empty()) {
        std::erase_if(askers_, [](const auto& entry) { return entry.second.expired(); });
        if (const auto earlier = std::exchange(askers_[asker], is_abandoned).lock()) *earlier = true;
    }
    const std::lock_guard alone{is_of_spans_only ? adding_up_spans_ : adding_up_};
    if (is_whole && !is_of_spans_only && !whole_totals_.empty()) return whole_totals_;
    Reader& reader = is_of_spans_only ? span_reader_ : sum_reader_;
    start_reading_again(reader, selection, [is_abandoned] { return is_abandoned->load(); });
    std::string answer = describe(add_up_again(reader, part));
    require_same_files();
    turn.lock();
    if (is_whole && is_final && !is_of_spans_only) whole_totals_ = answer;
    return answer;
}

}  // namespace weft::viewer
