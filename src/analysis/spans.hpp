// Turns events into spans, in one pass. Memory follows the spans that are open, and the names and tracks seen.
#pragma once

#include <weft/reader.hpp>

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/flat_map.hpp"
#include "analysis/span_rules.hpp"
#include "analysis/symbols.hpp"
#include "analysis/tracks.hpp"
#include "reader/gaps.hpp"

namespace weft::analysis {

using NameId = std::uint32_t;

struct SpanName {
    SpanKind kind = SpanKind::region;
    std::string text;
};

struct Span {
    enum class Ending : std::uint8_t {
        complete,    // or not yet closed
        lost,        // a later event showed that it was over, so `end_ns` is only a bound
        unfinished,  // the events ran out, or its thread ended; `end_ns` is the time of the last event
    };

    Int128 begin_ns = 0, end_ns = 0;  // 0 without a clock
    std::uint64_t inner_ns = 0;       // spent in the complete spans directly inside it
    NameId name = 0;
    TrackId track = 0;
    std::uint32_t cell = 0;       // a dense number for this name on this track
    std::uint32_t depth = 0;      // how many are open around it
    std::uint32_t recursion = 0;  // how many of those have its name
    std::uint64_t address = 0;    // of a function
    Ending ending = Ending::complete;

    bool crosses_gap = false;  // events were lost while it was open, so its end may be that of a later call

    std::uint64_t duration_ns() const {
        return static_cast<std::uint64_t>(std::clamp<Int128>(end_ns - begin_ns, 0, ~std::uint64_t{0}));
    }
    std::uint64_t exclusive_ns() const { return duration_ns() - std::min(inner_ns, duration_ns()); }
};

// Each span that is opened is also closed, and on one track the last opened is the first closed.
class SpanObserver {
public:
    SpanObserver() = default;
    SpanObserver(const SpanObserver&) = delete;
    SpanObserver& operator=(const SpanObserver&) = delete;
    virtual ~SpanObserver() = default;

    virtual void opened(const Span& span, const EventView& event) = 0;
    // `event` is null unless it is the span's own end.
    virtual void closed(const Span& span, const EventView* event) = 0;
    // Before `event`, its stream lacks others.
    virtual void passed_gap(const reader::Gap& /*gap*/, const EventView& /*event*/) {}
};

struct SpanFaults {
    std::uint64_t ends_without_begin = 0, lost_ends = 0, unfinished = 0, across_gaps = 0, over_limit = 0;
};

class SpanFinder {
public:
    // Spans that begin while this many are open are counted in SpanFaults::over_limit, and not followed.
    static constexpr std::size_t most_open = 1'000'000;

    // The reader's selection must be set. Throws std::invalid_argument for a pair that does not fit the traces.
    SpanFinder(const Reader& reader, const std::vector<Pair>& pairs, SpanObserver& observer);
    SpanFinder(const SpanFinder&) = delete;
    SpanFinder& operator=(const SpanFinder&) = delete;
    ~SpanFinder();

    // Takes every event, in order. Returns whether the observer was shown it as a span's begin or end.
    [[gnu::always_inline]] bool take(const EventView& event) {
        if (const reader::Gap gap = gaps_.before(event)) [[unlikely]]
            pass_gap(gap, event);
        now_ns_ = event.wide_ns().value_or(0);
        const ClassRules& rules = by_class_[event.class_index()];
        return !rules.rules.empty() && apply(rules, event);
    }
    // Otherwise, only the first event of each packet needs to be taken.
    bool has_rules(std::size_t class_index) const { return !by_class_[class_index].rules.empty(); }
    // Closes what is still open, and adds a warning to the reader's problems for each kind of fault.
    void finish();

    // Whether each stream is one track, on which no other stream bears. Then streams may be taken in any order, and by
    // several finders: each of those closes its spans, and one takes over their faults and finishes.
    bool keeps_streams_apart() const { return keeps_streams_apart_; }
    void close_all();
    void add_faults_of(const SpanFinder& other);

    Tracks& tracks() { return tracks_; }
    const Tracks& tracks() const { return tracks_; }
    const std::deque<SpanName>& names() const { return names_; }
    const SpanFaults& faults() const { return faults_; }
    // What a stream lacks after the last of its events that was taken.
    reader::Gap gap_at_end(std::size_t stream_index) { return gaps_.at_end(stream_index); }
    // The track that a region would have if this event began one.
    TrackId track_of(const EventView& event) {
        return keeps_streams_apart_ ? tracks_.of_stream(event)
                                    : tracks_.of_thread(event, by_class_[event.class_index()]);
    }

private:
    struct Frame {
        Span span;
        std::uint32_t family = 0;
        std::uint64_t gaps_before = 0;
    };
    struct Stack {
        std::vector<Frame> frames;
        std::vector<std::uint32_t> open_by_family;
        std::uint64_t unfollowed = 0;  // over the limit, and so inside all the frames
        std::int64_t running_thread = 0;
    };
    struct KeyedFamily {
        std::unordered_map<std::string, TrackId> open;
        std::set<TrackId> free;
        std::size_t tracks = 0;
    };

    bool apply(const ClassRules& rules, const EventView& event);
    void learn_from(const EventView& unselected);
    std::string key_of(const SpanRule& rule, const EventView& event);
    bool begin_nested(const ClassRules& rules, const SpanRule& rule, const EventView& event);
    bool end_nested(const ClassRules& rules, const SpanRule& rule, const EventView& event);
    bool begin_keyed(const SpanRule& rule, const EventView& event);
    bool end_keyed(const SpanRule& rule, const EventView& event);
    bool switch_threads(const ClassRules& rules, const SpanRule& rule, const EventView& event);
    void load_object(const ClassRules& rules, const SpanRule& rule, const EventView& event);
    void pass_gap(const reader::Gap& gap, const EventView& event);

    // Null if none is open. Valid until the next event is taken.
    const Span* innermost(TrackId track) const;
    void open(TrackId track, NameId name, const SpanRule& rule, const EventView& event);
    void close(TrackId track, Span::Ending ending, const EventView* event);
    Stack& stack_of(TrackId track);
    std::uint32_t cell_of(TrackId track, NameId name);
    std::uint64_t& gap_count(const Track& track);
    TrackId home_of(const ClassRules& rules, const SpanRule& rule, const EventView& event);
    std::optional<NameId> name_of(const ClassRules& rules, const SpanRule& rule, const EventView& event);
    NameId interrupt_name(const SpanRule& rule, const EventView& event);
    NameId labelled_name(const SpanRule& rule, const EventView& event);
    NameId intern(SpanKind kind, std::string_view text);
    std::size_t trace_of(const EventView& event) const { return event.stream().trace - reader_.traces().data(); }
    Symbols::Process process_of(const ClassRules& rules, const EventView& event) const;
    void count(std::uint64_t SpanFaults::*fault, std::string_view name, std::optional<TrackId> track);

    const Reader& reader_;
    SpanObserver& observer_;
    std::vector<ClassRules> by_class_;
    std::size_t family_count_;
    reader::GapWatch gaps_;
    Tracks tracks_;
    Symbols symbols_;
    Int128 now_ns_ = 0;
    bool keeps_streams_apart_ = false;

    std::vector<Stack> stacks_;  // by track
    std::vector<KeyedFamily> keyed_;
    std::size_t open_count_ = 0;
    FlatMap<std::uint64_t, std::uint32_t> cells_;  // by track and name
    std::vector<std::uint32_t> open_by_cell_;
    std::vector<std::uint64_t> gaps_by_stream_, gaps_by_trace_;

    std::deque<SpanName> names_;
    std::array<FlatMap<std::string_view, NameId>, span_kind_count> name_ids_;  // into names_
    std::map<Symbols::Process, FlatMap<std::uint64_t, NameId>> function_names_;
    std::vector<FlatMap<std::int64_t, NameId>> irq_names_;  // by trace and number
    std::string scratch_, joined_;

    SpanFaults faults_;
    std::vector<std::pair<std::uint64_t SpanFaults::*, std::string>> first_faults_;  // an example of each kind
};

}  // namespace weft::analysis
