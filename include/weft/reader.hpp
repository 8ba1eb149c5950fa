// Reads CTF 1.8 and CTF 2 traces, merged by time.
//
//     weft::Reader reader{"run.ctf"};
//     for (const weft::EventView& event : reader) std::cout << event.name() << '\n';
//     for (const weft::Problem& problem : reader.problems()) std::cerr << to_string(problem) << '\n';
#pragma once

#include <weft/export.h>
#include <weft/event_view.hpp>
#include <weft/problem.hpp>

#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft {

// Chooses between events of different streams that have exactly the same time. The order within a stream is kept.
struct TieBreak {
    enum class By : std::uint8_t { stream, file, field, event, comparator };
    // Whether the first event goes before the second. The views are valid only during the call.
    using Comparator = std::function<bool(const EventView&, const EventView&)>;

    // Babeltrace 2.1's order: by trace, stream class id and stream id.
    static TieBreak stream() { return {By::stream, {}, {}}; }
    // Trace Compass's order: by file name, as text.
    static TieBreak file() { return {By::file, {}, {}}; }
    // The lower number or string first. An event without the field goes before those that have it.
    static TieBreak field(std::string name) { return {By::field, {std::move(name)}, {}}; }
    // In the order of the first glob that each name matches. An event that matches none goes before those that do.
    static TieBreak events(std::vector<std::string> globs) { return {By::event, std::move(globs), {}}; }
    static TieBreak comparator(Comparator goes_first) { return {By::comparator, {}, std::move(goes_first)}; }

    By by = By::stream;
    std::vector<std::string> names;
    Comparator goes_first;
};

// One of `count` shares of about the same size, each of whole packets. Every event is in exactly one, provided that all
// are read with the same streams selected and that the files do not grow in between.
struct TracePart {
    std::uint32_t index = 0, count = 1;
};

// Which events are delivered, and in what order. What is left empty selects everything.
struct Selection {
    std::optional<Int128> begin_ns{}, end_ns{};  // both inclusive; events without a time are outside every range
    bool stream_intersection = false;            // only while all the streams of an event's trace are active
    std::vector<std::string> events{};           // globs on the name
    // A stream is selected by either of these. The globs are tried on StreamInfo::files and on their last parts.
    std::vector<Range> stream_ids{};
    std::vector<std::string> stream_files{};
    // Each decides what those before it leave equal. The default is the order that the trace recorded, if it has one,
    // and then TieBreak::stream().
    std::vector<TieBreak> tie_breaks{};
    // An expression such as `peer == 3 and note ~ "halo*"`, in the language of `weft print --where`.
    std::string where{};
    TracePart part{};
};

// Moves the clocks of the traces in and below a folder.
struct ClockShift {
    std::filesystem::path folder;
    Int128 offset_ns = 0;
    // What a clock at one gigahertz gains more in each nanosecond of `drift_times`, which are before this shift. It
    // lies between -0.01 and 0.01, and is ignored for a clock whose drift is corrected already.
    double drift = 0;
    Range drift_times{};
};

struct ReaderOptions {
    Int128 clock_offset_ns = 0;  // added to every time
    // Vouches for clocks that the metadata does not relate, so that none is warned of.
    bool clocks_share_origin = false;
    unsigned jobs = 1;  // the threads that may look through the files while a large trace is opened
    std::vector<ClockShift> clock_shifts{};  // in turn. One that fits no trace is a ReadError
};

// A path leads to no trace. What is wrong inside a trace is never thrown: see Reader::problems().
class WEFT_API ReadError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// One thread at a time may use a reader. Several readers may work at once, clones too.
class WEFT_API Reader {
public:
    class Iterator;
    class Impl;

    // Opens every trace in and below the folders.
    explicit Reader(const std::filesystem::path& folder, const ReaderOptions& options = {});
    explicit Reader(std::span<const std::filesystem::path> folders, const ReaderOptions& options = {});
    Reader(Reader&& other) noexcept;
    Reader& operator=(Reader&& other) noexcept;
    ~Reader();

    // Another reader of the traces as this one found them, which costs no second look at their files. It starts with
    // no selection and no problems. Classes, streams and names are shared, and last as long as either reader.
    Reader clone() const;

    std::span<const TraceInfo> traces() const;
    std::span<const StreamInfo> streams() const;
    std::size_t event_class_count() const;
    // When a stream's first packet starts and its last ends, in nanoseconds; none if it holds no time.
    std::optional<Range> time_range(std::size_t stream_index) const;
    // The same over all streams.
    std::optional<Range> time_range() const;

    // Throws std::out_of_range, with a suggestion, if no event class has such a field.
    FieldHandle field(std::string_view name) const;

    // Replaces the selection and goes back to the start. Throws std::out_of_range, with a suggestion, for a field or
    // label that no class has, and std::invalid_argument for any other mistake in `where` or `part`.
    void select(Selection selection);
    // Goes forward or back to the first selected event at or after this time.
    void seek(Int128 ns);

    // Null at the end. Events come in order of exact time, after those that have none.
    const EventView* next();
    // A range-for goes on from where the reader is.
    Iterator begin();
    static std::default_sentinel_t end() { return {}; }

    // All that was found so far: at first what opening found, and more as events are decoded. Later problems are
    // appended, and repeats are counted in earlier ones. Valid until the reader advances.
    std::span<const Problem> problems() const;
    // Whether any of them is an error, so that something was not delivered.
    bool has_errors() const;

    // For Weft's own layers.
    explicit Reader(std::unique_ptr<Impl> impl);
    Impl& impl() const { return *impl_; }

private:
    std::unique_ptr<Impl> impl_;
};

class Reader::Iterator {
public:
    using value_type = EventView;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Reader& reader) : reader_(&reader), event_(reader.next()) {}
    const EventView& operator*() const { return *event_; }
    Iterator& operator++() {
        event_ = reader_->next();
        return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return event_ == nullptr; }

private:
    Reader* reader_;
    const EventView* event_;
};

inline Reader::Iterator Reader::begin() { return Iterator{*this}; }

}  // namespace weft
