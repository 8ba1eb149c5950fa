#include "import/rtems_items.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "import/input.hpp"
#include "support/time_text.hpp"

namespace weft::import {
namespace {

constexpr int id_bits = 10;
constexpr std::uint32_t counter_mask = (1U << 22) - 1;
constexpr std::size_t max_fact_length = 4096;

struct RawItem {
    std::uint64_t data;
    std::uint32_t counter;
    std::uint16_t id;
    bool is_timed;
};

RawItem load_item(const Dump& dump, std::size_t offset) {
    const auto word = load<std::uint32_t>(dump.items, offset, dump.order);
    const std::uint64_t data = dump.data_bytes == 4 ? load<std::uint32_t>(dump.items, offset + 4, dump.order)
                                                    : load<std::uint64_t>(dump.items, offset + 4, dump.order);
    return {data, word >> id_bits, static_cast<std::uint16_t>(word % rtems_id_count), false};
}

// One CPU's time. Items carry only 22 bits of its counter, so they are counted from an anchor: an item whose uptime is
// known. Those before the first anchor, or between a loss and the next, wait for it and are dated backwards.
class Timeline {
public:
    Timeline(std::uint32_t cpu, const std::uint64_t& counter_hz, const std::function<void(const Item&)>& visit)
        : cpu_{cpu}, counter_hz_{counter_hz}, visit_{visit} {}

    void add(const RawItem& item) {
        if (is_anchored_) {
            deliver(item);
        } else {
            waiting_.push_back(item);
        }
    }

    // `uptime` is that of `item`, in units of 2^-32 s.
    void anchor(std::uint64_t uptime, const RawItem& item) {
        date_backwards(uptime, item);
        uptime_ = uptime;
        cycles_ = 0;
        counter_ = item.counter;
        is_anchored_ = true;
        if (const std::uint64_t now = now_ns(); now < latest_ns_) {
            const UInt128 behind = (UInt128{latest_ns_ - now} << 32) / ns_per_second;
            visit_({cpu_, time_adjustment_id, static_cast<std::uint64_t>(behind), latest_ns_});
        }
        deliver(item);
    }

    // Dates forwards what still waits. Returns whether there was anything with a time.
    bool give_up_waiting() {
        const auto first = std::ranges::find(waiting_, true, &RawItem::is_timed);
        const bool is_unreliable = first != waiting_.end();
        if (is_unreliable) deliver({0, first->counter, unreliable_time_id, true});
        deliver_waiting();
        return is_unreliable;
    }

    void lose(std::uint64_t items) {
        visit_({cpu_, loss_id, items, latest_ns_});
        is_anchored_ = false;
    }

private:
    void date_backwards(std::uint64_t uptime, const RawItem& anchor) {
        if (waiting_.empty()) return;
        uptime_ = uptime;
        cycles_ = 0;
        counter_ = anchor.counter;
        for (auto item = waiting_.rbegin(); item != waiting_.rend(); ++item) {
            if (item->is_timed) cycles_ -= (std::exchange(counter_, item->counter) - item->counter) & counter_mask;
        }
        deliver_waiting();
    }

    void deliver_waiting() {
        for (const RawItem& item : waiting_) deliver(item);
        waiting_ = {};
    }

    void deliver(const RawItem& item) {
        if (item.is_timed) cycles_ += (item.counter - std::exchange(counter_, item.counter)) & counter_mask;
        latest_ns_ = std::max(latest_ns_, now_ns());
        visit_({cpu_, item.id, item.data, latest_ns_});
    }

    // The target has rounded its uptime down, by less than one unit. Adding that keeps whole nanoseconds whole.
    std::uint64_t now_ns() const {
        const Int128 hz = std::max<std::uint64_t>(counter_hz_, 1);
        const Int128 scaled = (Int128{uptime_} + 1) * hz + Int128{cycles_} * (Int128{1} << 32);
        return static_cast<std::uint64_t>(std::clamp<Int128>((scaled * ns_per_second >> 32) / hz, 0, INT64_MAX - 1));
    }

    std::uint32_t cpu_;
    const std::uint64_t& counter_hz_;  // below 2^32, so that now_ns() stays within 127 bits
    const std::function<void(const Item&)>& visit_;
    std::vector<RawItem> waiting_;
    bool is_anchored_ = false;
    std::uint64_t uptime_ = 0, latest_ns_ = 0;
    std::int64_t cycles_ = 0;  // from the anchor to `counter_`
    std::uint32_t counter_ = 0;
};

class ItemReader {
public:
    ItemReader(const Dump& dump, const IdTable& ids, reader::ProblemLog& problems,
               const std::function<void(const Item&)>& visit)
        : dump_{dump}, ids_{ids}, problems_{problems}, visit_{visit} {}

    Target read() {
        select_cpu(0);
        bool makes_sense = true;
        for (; makes_sense && offset_ + dump_.item_bytes() <= dump_.items.size(); offset_ += dump_.item_bytes())
            makes_sense = read(load_item(dump_, offset_));
        if (makes_sense && offset_ != dump_.items.size() && !dump_.is_cut) {
            problems_.add(dump_.problem(Severity::error, Cause::cut_packet, offset_, "the dump is cut within an item",
                                        "the items before it are kept"));
        }
        for (auto& [index, cpu] : cpus_) give_up_waiting(cpu);
        return std::move(target_);
    }

private:
    struct Cpu {
        std::uint32_t index;
        Timeline timeline;
        std::optional<RawItem> uptime_low;  // waits for its other half
        std::uint32_t tail = 0;
        std::optional<std::size_t> first_unanchored;  // an offset
    };

    bool fail(std::string message) {
        problems_.add(dump_.problem(Severity::error, Cause::undecodable_event, offset_, std::move(message),
                                    "the rest of the dump is left out"));
        return false;
    }

    // False if nothing after this item can be trusted.
    bool read(RawItem item) {
        const Meaning meaning = ids_.meanings[item.id];
        const bool continues_text = std::exchange(last_id_, item.id) == item.id;
        switch (meaning) {
            case Meaning::nothing: return true;
            case Meaning::version:
                return item.data == ids_.version || fail(fmt::format("the version changes to {}", item.data));
            case Meaning::frequency:
                target_.counter_hz = item.data & UINT32_MAX;
                return target_.counter_hz != 0 || fail("FREQUENCY is 0, so nothing can be dated");
            case Meaning::processor_maximum:
                if (target_.cpus != 0) return fail("PROCESSOR_MAXIMUM comes a second time");
                if (item.data >= max_rtems_cpus)
                    return fail(fmt::format("PROCESSOR_MAXIMUM is {}, past the limit of 1,024 CPUs", item.data));
                target_.cpus = item.data + 1;
                return true;
            case Meaning::ring_size:
                if (target_.cpus == 0) return fail("PER_CPU_COUNT comes before PROCESSOR_MAXIMUM");
                return std::exchange(target_.ring_items, item.data) == 0 || fail("PER_CPU_COUNT comes a second time");
            case Meaning::processor: select_cpu(item.data); return true;
            case Meaning::fact: {
                std::string& text = target_.facts[ids_.names[item.id]];
                if (!continues_text) text.clear();
                append_text(text, item.data, max_fact_length);
                return true;
            }
            default: return cpu_ == nullptr || read_on_cpu(item, meaning, *cpu_);
        }
    }

    void select_cpu(std::uint64_t index) {
        cpu_ = nullptr;
        if (index < std::max<std::uint64_t>(target_.cpus, 1)) {
            const auto narrow = static_cast<std::uint32_t>(index);
            cpu_ = &cpus_.try_emplace(narrow, Cpu{narrow, {narrow, target_.counter_hz, visit_}}).first->second;
            return;
        }
        problems_.add(dump_.problem(Severity::error, Cause::undecodable_event, offset_,
                                    fmt::format("PROCESSOR {} is above PROCESSOR_MAXIMUM", index),
                                    "the items up to the next PROCESSOR are left out"));
    }

    bool read_on_cpu(RawItem item, Meaning meaning, Cpu& cpu) {
        if (meaning == Meaning::tail) {
            cpu.tail = static_cast<std::uint32_t>(item.data);
        } else if (meaning == Meaning::head) {
            // A ring holds one item less than its size.
            const std::uint32_t produced = static_cast<std::uint32_t>(item.data) - cpu.tail;
            if (target_.ring_items != 0 && produced >= target_.ring_items) lose(cpu, produced - target_.ring_items + 1);
        } else if (meaning == Meaning::overflow) {
            lose(cpu, item.data & UINT32_MAX);
        } else {
            item.is_timed =
                ids_.version == 9 ? item.counter != 0 || meaning == Meaning::uptime_low : item.id >= ids_.untimed_ids;
            if (item.is_timed && target_.counter_hz == 0) return fail("an event comes before FREQUENCY");
            date(item, meaning, cpu);
        }
        return true;
    }

    void date(RawItem item, Meaning meaning, Cpu& cpu) {
        if (item.is_timed && !cpu.first_unanchored) cpu.first_unanchored = offset_;
        if (meaning == Meaning::uptime_high && cpu.uptime_low) {
            // Version 9 reads the uptime at the first half, and version 10 at the second.
            if (ids_.version == 9) std::tie(item.counter, item.is_timed) = std::pair{cpu.uptime_low->counter, true};
            cpu.timeline.anchor(item.data << 32 | (cpu.uptime_low->data & UINT32_MAX), item);
            cpu.uptime_low.reset();
            return;
        }
        if (meaning == Meaning::uptime_low) cpu.uptime_low = item;
        cpu.timeline.add(item);
    }

    void lose(Cpu& cpu, std::uint64_t items) {
        if (items == 0) return;
        give_up_waiting(cpu);
        cpu.uptime_low.reset();
        cpu.first_unanchored.reset();
        cpu.timeline.lose(items);
    }

    void give_up_waiting(Cpu& cpu) {
        if (!cpu.timeline.give_up_waiting()) return;
        const double period_ms = 1e3 * (counter_mask + 1.0) / static_cast<double>(target_.counter_hz);
        problems_.add(dump_.problem(
            Severity::warning, Cause::implausible_time, *cpu.first_unanchored,
            fmt::format("no uptime goes with these events of CPU {}", cpu.index),
            fmt::format("their intervals are right, but their times may be off by multiples of {:.4g} ms", period_ms)));
    }

    const Dump& dump_;
    const IdTable& ids_;
    reader::ProblemLog& problems_;
    const std::function<void(const Item&)>& visit_;
    Target target_;
    std::map<std::uint32_t, Cpu> cpus_;
    Cpu* cpu_ = nullptr;  // null after a PROCESSOR that does not exist
    std::size_t offset_ = 0;
    std::uint16_t last_id_ = 0;
};

}  // namespace

const IdTable* read_version(const Dump& dump, reader::ProblemLog& problems) {
    constexpr std::uint16_t version_id = 1;  // in all versions
    const auto fail = [&](Cause cause, std::string message, std::string hint = {}) {
        problems.add(dump.problem(Severity::error, cause, 0, std::move(message), std::move(hint)));
        return nullptr;
    };
    if (dump.items.size() < dump.item_bytes()) return fail(Cause::cut_packet, "the dump ends before its first item");
    const RawItem first = load_item(dump, 0);
    if (first.id != version_id) return fail(Cause::undecodable_event, "the dump does not start with its VERSION");
    if (const IdTable* ids = find_id_table(first.data)) return ids;
    return fail(Cause::unknown_event, fmt::format("record version {} is unknown", first.data),
                "Weft reads versions 9 (RTEMS 5) and 10 (RTEMS 6)");
}

Target read_items(const Dump& dump, const IdTable& ids, reader::ProblemLog& problems,
                  const std::function<void(const Item&)>& visit) {
    return ItemReader{dump, ids, problems, visit}.read();
}

void append_text(std::string& text, std::uint64_t data, std::size_t max_length) {
    for (; (data & 0xFF) != 0 && text.size() < max_length; data >>= 8) text += static_cast<char>(data);
}

}  // namespace weft::import
