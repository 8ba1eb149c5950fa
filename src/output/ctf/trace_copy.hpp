// One trace that is being written, from any streams of a reader: its classes, its streams and its metadata.
#pragma once

#include <weft/reader.hpp>

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "output/ctf/clock.hpp"
#include "output/ctf/lowering.hpp"
#include "output/ctf/stream_file.hpp"
#include "output/files/folder.hpp"
#include "reader/catalog/gaps.hpp"

namespace weft::output::ctf {

// Several threads may write and finish streams of their own, unless the dialect avoids Trace Compass's faults.
class TraceCopy {
public:
    // A stream in which time goes back becomes several, and more than this is refused.
    static constexpr std::size_t most_splits = 1024;

    // What a stream's packets say of its ends.
    struct Marks {
        bool has_flags() const { return starts_run || may_lack_end; }

        bool lacks_start = false, starts_run = false, may_lack_end = false;
        // For how long it was recorded, on the copy's clock. A CPU without events is known to be quiet only that long.
        std::optional<std::uint64_t> begin_cycles, end_cycles;
    };

    struct Plan {
        Dialect dialect;
        const Clock* clock = nullptr;  // outlives the copy
        bool gives_all_a_time = false;
        bool goes_by_stream = false;         // few packets are open at once, so they can be large
        std::string subfolder;               // empty, or with a slash at its end
        std::vector<std::size_t> streams;    // indexes into Reader::streams(), in order
        std::map<std::size_t, Marks> marks;  // of each of those
    };

    // The events of a stream that no reader has, which its maker encodes.
    struct AddedStream {
        StreamFile* file = nullptr;
        unsigned id_bytes = 0;
    };

    TraceCopy(const Reader& reader, Folder& folder, Plan plan);

    Schema& schema() { return schema_; }
    const std::string& subfolder() const { return plan_.subfolder; }
    std::size_t stream_count() const { return files_.size() - earlier_count_; }
    std::size_t split_count() const { return split_count_; }

    bool has_written(std::size_t stream_index) const { return !streams_[stream_index].files.empty(); }

    // Whether write() would add a file for a stream that has one. Names and ids depend on the order of such calls.
    bool splits(const EventView& event, std::uint64_t cycles) const {
        const std::vector<StreamFile*>& files = streams_[event.stream_index()].files;
        return !files.empty() && files.back()->cycles() > cycles;
    }
    // `gap` is what its stream lacks before it.
    void write(const EventView& event, std::uint64_t cycles, const reader::Gap& gap);
    // Into a hidden file: see reader::visit_earlier_events(). Due after all others.
    void write_earlier(const EventView& event, std::uint64_t cycles);
    // For a stream that has packets but no event.
    void write_empty(const detail::PacketState& packet);
    // The events get the ids from 0 up.
    AddedStream add_stream(const std::string& name, const StreamClass& type);
    // Writes out what a stream with events still holds. Otherwise finish() does.
    void finish_stream(std::size_t stream_index, const reader::Gap& gap);
    void finish(reader::GapWatch& gaps);

private:
    struct EventIds {
        std::optional<std::uint64_t> usual, for_non_ascii;
    };
    // An original stream class, as one of the copy's stream classes holds it.
    struct Placement {
        const LoweredStream* lowered = nullptr;
        std::size_t class_id = 0;
        std::vector<EventIds> event_ids;
    };
    struct Stream {
        Placement* placement = nullptr;
        std::uint64_t id = 0;
        std::string name;
        std::vector<StreamFile*> files;  // there are several only if time goes back
        std::uint64_t packet_serial = 0;
        std::string context;
        StreamFile* earlier = nullptr;
        bool is_finished = false;
    };

    void place_streams();
    void merge_environments();
    void list_origins();
    std::size_t add_class(const StreamClass& type);
    std::uint64_t event_id(std::size_t class_id, const EventClass& type);
    std::string unused_name(const std::string& wanted);
    StreamFile& file_for(Stream& stream, const EventView& event, std::uint64_t cycles);
    StreamFile& add_first_file(std::size_t stream_index, std::size_t class_id);
    void take_context(Stream& stream, const detail::PacketState& packet);
    void append(StreamFile& file, const Stream& stream, const EventView& event, std::uint64_t cycles);
    void add_gap(StreamFile& file, const reader::Gap& gap, std::uint64_t next_cycles) const;
    std::uint64_t unused_id();
    StreamFile& add_file(const std::string& name, std::size_t class_id, std::uint64_t id, std::size_t packet_bytes);
    std::size_t shared_packet_bytes() const;
    void write_metadata();

    const Reader& reader_;
    Folder& folder_;
    Plan plan_;
    unsigned id_bytes_;
    Schema schema_;
    std::map<const StreamClass*, LoweredStream> lowered_;
    std::map<std::pair<const StreamClass*, std::size_t>, Placement> placements_;
    std::map<std::pair<std::size_t, std::string>, std::vector<std::uint64_t>> ids_by_name_;  // and stream class
    std::vector<Stream> streams_;                                                            // by the reader's index
    std::mutex files_mutex_;
    std::deque<StreamFile> files_;
    std::map<std::uint32_t, std::size_t> origin_numbers_;  // from 1, in the order of the streams
    std::set<std::string> names_{"metadata", "index"};     // in lower case
    std::map<std::string, std::size_t> repeats_;           // of each name
    std::set<std::uint64_t> used_ids_;
    std::optional<std::size_t> empty_class_id_;
    std::size_t split_count_ = 0, earlier_count_ = 0, header_counts_ = 0;
};

}  // namespace weft::output::ctf
