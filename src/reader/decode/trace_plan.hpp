// All the plans of one schema.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "reader/decode/decode.hpp"
#include "reader/decode/plan.hpp"

namespace weft::reader {

struct EventPlan {
    detail::EventLayout layout;
    Plan body;                // both contexts and the payload
    bool sets_clock = false;  // a CTF 1.8 context or payload may
};

// The usual form of an event header, where that is an id and a timestamp at constant offsets from a whole byte. It
// covers plain headers and the short form of LTTng's, and spares them the plan's steps.
struct QuickHeader {
    struct Field {
        std::uint64_t mask = 0;
        std::uint32_t offset_bytes = 0;
        std::uint8_t shift_bits = 0;
        bool is_big = false;

        [[gnu::always_inline]] std::uint64_t read(const char* header) const {
            std::uint64_t word = detail::load_word(header + offset_bytes);
            if (is_big) [[unlikely]]
                word = __builtin_bswap64(word);
            return word >> shift_bits & mask;
        }
    };

    // Gives the id and moves the clock, or else returns false: time going back needs a message, and a long step or a
    // header of zeros a closer look.
    [[gnu::always_inline]] bool read(const char* header, std::uint64_t& class_id, std::uint64_t& clock) const {
        class_id = id.read(header);
        const std::uint64_t time = timestamp.read(header), later = advance_clock(clock, time, timestamp.mask);
        if (class_id >= id_limit || later < clock || later - clock > longest_step || (class_id | time | untimed) == 0)
            [[unlikely]]
            return false;
        clock = later;
        return true;
    }

    std::uint64_t align_mask = 0, size_bits = 0;
    std::uint64_t id_limit = 0;                      // ids from here up need the plan; 0 if all do
    std::uint64_t untimed = 0;                       // 1 if there is no timestamp
    std::uint64_t longest_step = ~std::uint64_t{0};  // of the clock
    Field id, timestamp;                             // one that the header lacks reads 0
};

struct StreamPlan {
    const StreamClass* stream_class = nullptr;
    Plan packet_context, event_header;
    QuickHeader quick_header;
    std::vector<EventPlan> events;
    std::vector<const EventPlan*> by_small_id;  // null where no class has the id
    // By small id, the size of an event with the quick header, if that is whole bytes wherever it starts; otherwise 0.
    std::vector<std::uint64_t> fixed_bytes;
    std::unordered_map<std::uint64_t, const EventPlan*> by_large_id;
    // A narrow start time is only the low bits of the clock, which then depends on every event before it.
    bool has_whole_start_times = false;

    const EventPlan* find_event(std::uint64_t id) const;
    // For a header without an id.
    const EventPlan* default_event() const;
    // The class that a decoded header calls for, or null.
    const EventPlan* event_for(const Registers& header) const {
        return header.has(Role::event_class_id) ? find_event(header[Role::event_class_id]) : default_event();
    }
};

class TracePlan {
public:
    // Gives an event class its index among those of all traces.
    using NumberClass = std::function<std::size_t(const StreamClass&, const EventClass&)>;

    TracePlan(std::shared_ptr<const Schema> schema, const NumberClass& number);

    const Schema& schema() const { return *schema_; }
    std::size_t slot_count() const { return slot_bases_.back(); }
    const Plan& packet_header() const { return packet_header_; }
    // See flags_byte_entry.
    std::optional<std::size_t> flags_byte() const { return flags_byte_; }
    const std::vector<StreamPlan>& streams() const { return streams_; }
    const StreamPlan* find_stream(std::uint64_t id) const;
    // For a packet header without an id.
    const StreamPlan& default_stream() const;

private:
    StreamPlan compile(const StreamClass& stream, const NumberClass& number) const;

    std::shared_ptr<const Schema> schema_;
    SlotBases slot_bases_{};
    Plan packet_header_;
    std::optional<std::size_t> flags_byte_;
    std::vector<StreamPlan> streams_;
    std::unordered_map<std::uint64_t, std::size_t> stream_indexes_;
};

}  // namespace weft::reader
