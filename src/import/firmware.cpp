// From the packets of a capture to traces: one for each run of the target, with a stream for each CPU.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "import/firmware_description.hpp"
#include "import/firmware_packets.hpp"
#include "import/import.hpp"
#include "import/text.hpp"
#include "import/trace_writer.hpp"

namespace weft::import {
namespace {

using State = Packet::State;

struct Event {
    std::uint16_t class_id;
    std::uint64_t time;
    std::string_view payload;
};

struct Walk {
    std::vector<Event> events;
    enum class End { packet, within_event, nonsense } end = End::packet;
};

Walk walk_events(const Packet& packet, const Description& description) {
    Walk walk;
    // In memory, the end time may be torn.
    const bool has_end = packet.seal != WEFT_SEAL_IN_MEMORY;
    std::uint64_t earliest = packet.time_begin;
    for (std::string_view rest = packet.events; !rest.empty();) {
        walk.end = Walk::End::within_event;
        if (rest.size() < WEFT_EVENT_HEADER_BYTES) return walk;
        const auto id = load<std::uint16_t>(rest, offsetof(weft_event_header, class_id), description.order);
        const auto time = load<std::uint64_t>(rest, offsetof(weft_event_header, time), description.order);
        if (id >= description.events.size() || time < earliest || (has_end && time > packet.time_end)) {
            walk.end = Walk::End::nonsense;
            return walk;
        }
        rest.remove_prefix(WEFT_EVENT_HEADER_BYTES);
        const std::optional<std::size_t> bytes = description.payload_bytes(id, rest);
        if (!bytes) return walk;
        walk.events.push_back({id, time, rest.substr(0, *bytes)});
        rest.remove_prefix(*bytes);
        earliest = time;
    }
    walk.end = Walk::End::packet;
    return walk;
}

// Damage that shows as a header of nonsense lies just before it: in the last event or, since a value can pass for one
// header, in the event before that. Any other damage could be anywhere.
void keep_trusted_events(const Packet& packet, Walk& walk) {
    const bool is_nonsense = walk.end == Walk::End::nonsense;
    if (walk.events.empty() || (packet.state != State::spoilt && !is_nonsense)) return;
    const bool is_located = is_nonsense && (packet.state == State::whole || walk.events.back().time != packet.time_end);
    constexpr std::size_t suspects = 2;
    walk.events.resize(is_located && walk.events.size() > suspects ? walk.events.size() - suspects : 0);
}

// The packets from one start of the target to the next.
class Run {
public:
    using Stream = std::map<std::uint64_t, const Packet*>;  // by number

    explicit Run(std::uint32_t fingerprint) : fingerprint_{fingerprint} {}

    // False if the packet cannot be of this run. Of two copies of a packet, the one that says more is kept.
    bool add(const Packet& packet) {
        if (packet.fingerprint != fingerprint_) return false;
        if (packet.seal == WEFT_SEAL_QUEUED) {
            const auto [last, is_first] = last_queued_.try_emplace(packet.cpu, packet.number);
            if (!is_first && std::exchange(last->second, packet.number) >= packet.number) return false;
        }
        // What was older than a copy of all memory cannot come after it.
        if (packet.seal == WEFT_SEAL_COPIED) first_copied_.try_emplace(packet.cpu, packet.number);
        if (const auto first = first_copied_.find(packet.cpu);
            first != first_copied_.end() && packet.number < first->second)
            return false;
        Stream& stream = streams_[packet.cpu];
        const auto next = stream.lower_bound(packet.number);
        if (next != stream.end() && next->first == packet.number) {
            const Packet& known = *next->second;
            if (known.time_begin != packet.time_begin) return false;
            if (worth(packet) > worth(known)) next->second = &packet;
            return true;
        }
        if (next != stream.end() && next->second->time_begin < packet.time_begin) return false;
        if (next != stream.begin() && std::prev(next)->second->time_begin > packet.time_begin) return false;
        stream.emplace_hint(next, packet.number, &packet);
        return true;
    }

    std::uint32_t fingerprint() const { return fingerprint_; }
    const std::map<std::uint32_t, Stream>& streams() const { return streams_; }

private:
    static std::tuple<bool, std::size_t, std::uint64_t> worth(const Packet& packet) {
        return {packet.state == State::whole, packet.events.size(), packet.events_discarded};
    }

    std::uint32_t fingerprint_;
    std::map<std::uint32_t, Stream> streams_;
    std::map<std::uint32_t, std::uint64_t> last_queued_, first_copied_;  // numbers, by CPU
};

class Importer {
public:
    Importer(const Job& job, reader::ProblemLog& problems)
        : job_{job}, name_{input_name(job.input)}, problems_{problems}, output_{job} {}

    std::string run() {
        if (!job_.elf.empty()) read_program();
        const std::string input = read_input(job_.input);
        Packets packets = find_packets(input);
        if (std::ranges::count(packets.list, State::headless, &Packet::state) == std::ssize(packets.list)) {
            if (TextCapture text{input}; !text.bytes.empty())
                packets = find_packets(text_.emplace(std::move(text)).bytes);
        }
        find_descriptions(text_ ? text_->bytes : input, true, descriptions_);
        if (descriptions_.empty() && !packets.mended.empty())
            find_descriptions(without_added_returns(input, input.size()), true, descriptions_);

        for (const Run& run : sort_into_runs(packets.list)) write(run);
        std::string summary = output_.publish();
        if (summary.empty() && !problems_.has_errors()) {
            problems_.add(Severity::error, Cause::foreign_bytes, name_, {}, "holds no packet of Weft's firmware writer",
                          "a capture must be raw bytes or the lines of WEFT_SEND_TEXT; was weft_drain() called?");
        }
        return summary;
    }

private:
    void read_program() {
        find_descriptions(read_input(job_.elf), false, descriptions_);
        if (!descriptions_.empty()) return;
        throw std::runtime_error{fmt::format(
            "{}: holds no description of events; give the ELF file that firmware_events.c was linked into", job_.elf)};
    }

    void report(Severity severity, Cause cause, const Packet& packet, std::string message, std::string hint = {}) {
        Problem problem{severity, cause, name_, packet.offset, 0, 0, std::move(message), std::move(hint)};
        if (text_) {
            problem.byte.reset();
            problem.line = text_->line_of(packet.offset);
            problem.column = 1;
        }
        problems_.add(std::move(problem));
    }

    void report_damage(const Packet& packet, std::size_t kept) {
        const std::string what = fmt::format("packet {} of CPU {}", packet.number, packet.cpu);
        const std::string rest = kept == 0 ? "its events are lost" : fmt::format("its first {} events are kept", kept);
        if (packet.state == State::cut) {
            report(Severity::error, Cause::cut_packet, packet,
                   fmt::format("the capture ends within {}; {}", what, rest));
        } else if (packet.state == State::spoilt) {
            report(Severity::error, Cause::foreign_bytes, packet,
                   fmt::format("{} has a wrong checksum; {}", what, rest),
                   text_ ? "" : "if the link or the terminal changes bytes, build with WEFT_SEND_TEXT");
        } else {
            report(Severity::error, Cause::undecodable_event, packet,
                   fmt::format("{} was overwritten; {}", what, rest));
        }
    }

    void report_unknown_build(const Packet& packet) {
        if (!unknown_builds_.insert(packet.fingerprint).second) return;
        if (job_.elf.empty()) {
            report(Severity::error, Cause::unknown_event, packet, "the capture has no description of these events",
                   "give the firmware's ELF file with --elf, or call weft_send_description() in it");
        } else {
            report(Severity::error, Cause::unknown_event, packet,
                   fmt::format("these packets were written with another weft_events.def than that of {}", job_.elf),
                   "give the ELF file of the firmware that ran");
        }
    }

    // Only an event vouches for the head of a damaged packet.
    bool is_usable(const Packet& packet) {
        const auto description = descriptions_.find(packet.fingerprint);
        if (packet.state == State::headless) {
            report(Severity::error, Cause::packet_lengths, packet, "the head of a packet is cut or damaged");
        } else if (description == descriptions_.end() && packet.state != State::spoilt) {
            report_unknown_build(packet);
        } else if (packet.state == State::whole) {
            return true;
        } else if (description != descriptions_.end()) {
            Walk walk = walk_events(packet, description->second);
            keep_trusted_events(packet, walk);
            if (!walk.events.empty()) return true;
            report_damage(packet, 0);
        } else {
            report_damage(packet, 0);
        }
        return false;
    }

    std::vector<Run> sort_into_runs(const std::vector<Packet>& packets) {
        // A dump of all memory may hold parts of packets in a driver's buffers or on a stack.
        const auto identity = [](const Packet& packet) {
            return std::tuple{packet.cpu, packet.number, packet.time_begin};
        };
        std::set<decltype(identity(Packet{}))> in_memory;
        for (const Packet& packet : packets) {
            if (packet.state == State::whole && packet.seal == WEFT_SEAL_IN_MEMORY) in_memory.insert(identity(packet));
        }
        std::vector<Run> runs;
        for (const Packet& packet : packets) {
            if (packet.state == State::spoilt && in_memory.contains(identity(packet))) continue;
            if (!is_usable(packet) || (!runs.empty() && runs.back().add(packet))) continue;
            runs.emplace_back(packet.fingerprint).add(packet);
        }
        return runs;
    }

    void write(const Run& run) {
        const Description& description = descriptions_.at(run.fingerprint());
        const std::uint64_t clock_hz = clock_rate(run);
        TraceWriter trace{output_};
        for (const auto& [cpu, stream] : run.streams()) write(stream, description, trace.stream(cpu));
        std::vector<EnvironmentEntry> environment = description.environment;
        if (std::ranges::count(environment, "tracer_name", &EnvironmentEntry::name) == 0)
            environment.push_back({"tracer_name", "weft"});
        trace.finish(clock_hz, std::move(environment), description.events);
    }

    // The last one counts, since firmware may record before it has set up its clocks.
    std::uint64_t clock_rate(const Run& run) {
        const Packet* last = nullptr;
        for (const auto& [cpu, stream] : run.streams()) {
            const Packet* candidate = stream.rbegin()->second;
            if (last == nullptr || candidate->time_begin > last->time_begin) last = candidate;
        }
        const std::uint64_t hz = last->clock_hz == 0 || last->clock_hz > INT64_MAX ? 1'000'000'000 : last->clock_hz;
        for (const auto& [cpu, stream] : run.streams()) {
            for (const auto& [number, packet] : stream) {
                if (packet->clock_hz == hz) continue;
                report(Severity::warning, Cause::implausible_time, *packet,
                       fmt::format("WEFT_CLOCK_HZ was {} here, but times are shown for {}", packet->clock_hz, hz));
                return hz;
            }
        }
        return hz;
    }

    void write(const Run::Stream& packets, const Description& description, StreamWriter& stream) {
        std::uint64_t due = 0, discarded = 0;
        for (const auto& [number, packet] : packets) {
            if (number != due) {
                report_gap(*packet, due);
                stream.skip_packets(number - due);
            }
            due = number + 1;
            Walk walk = walk_events(*packet, description);
            const bool is_sound = packet->state == State::whole && walk.end == Walk::End::packet;
            keep_trusted_events(*packet, walk);
            if (!is_sound) report_damage(*packet, walk.events.size());
            for (const Event& event : walk.events) stream.record(event.class_id, event.time, event.payload);

            const bool has_drops = packet->events_discarded > discarded;
            if (has_drops)
                stream.discard(packet->events_discarded - std::exchange(discarded, packet->events_discarded));
            stream.end_packet(has_drops && is_sound ? packet->time_end : 0);
        }
    }

    // A ring is meant to lose its oldest packets, and a capture may start late.
    void report_gap(const Packet& packet, std::uint64_t due) {
        const std::string missing = packet.number - due == 1 ? fmt::format("packet {} of CPU {} is", due, packet.cpu)
                                                             : fmt::format("packets {} to {} of CPU {} are", due,
                                                                           packet.number - 1, packet.cpu);
        if (packet.seal != WEFT_SEAL_QUEUED) {
            report(Severity::warning, Cause::lost_packets, packet, missing + " no longer in memory");
        } else if (due == 0) {
            report(Severity::warning, Cause::lost_packets, packet, missing + " from before the capture");
        } else {
            report(Severity::error, Cause::lost_packets, packet, missing + " missing before this one");
        }
    }

    const Job& job_;
    std::string name_;
    reader::ProblemLog& problems_;
    Output output_;
    Descriptions descriptions_;
    std::optional<TextCapture> text_;
    std::set<std::uint32_t> unknown_builds_;
};

}  // namespace

std::string import_firmware(const Job& job, reader::ProblemLog& problems) { return Importer{job, problems}.run(); }

}  // namespace weft::import
