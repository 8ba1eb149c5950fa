// From the items of an RTEMS record dump to a trace, with the events and the environment that Trace Compass takes for
// those of a Linux kernel.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "import/import.hpp"
#include "import/rtems_items.hpp"
#include "import/trace_writer.hpp"
#include "schema/packet_classes.hpp"
#include "schema/spelling.hpp"
#include "support/time_text.hpp"
#include "symbols/object_file.hpp"

namespace weft::import {
namespace {

constexpr std::uint16_t sched_switch_id = loss_id + 1;

bool is_idle(std::uint64_t thread) { return (thread >> 24 & 7) == 1; }

// A thread may be named on one CPU and run on another whose items come first, and its id may be used again. So all
// names are collected, with their times, before any event is written.
class ThreadNames {
public:
    void collect(const Item& item, Meaning meaning) {
        if (meaning == Meaning::thread_id || meaning == Meaning::thread_create) {
            History& history = histories_[item.data];
            // What the head of a dump says holds from the start.
            const std::uint64_t ns = meaning == Meaning::thread_id && history.empty() ? 0 : item.ns;
            selected_[item.cpu] = &history.emplace(ns, "")->second;
        } else if (item.id == loss_id) {
            selected_.erase(item.cpu);
        } else if (meaning == Meaning::thread_name && selected_.contains(item.cpu)) {
            append_text(*selected_[item.cpu], item.data, max_length);
        }
    }

    std::string name_of(std::uint64_t thread, const Item& at) const {
        if (is_idle(thread)) return fmt::format("IDLE/{}", at.cpu);
        if (const auto history = histories_.find(thread); history != histories_.end()) {
            auto entry = history->second.upper_bound(at.ns);
            if (entry != history->second.begin()) --entry;
            if (!entry->second.empty()) return valid_utf8(entry->second);
        }
        return fmt::format("{:#010x}", thread);
    }

private:
    static constexpr std::size_t max_length = 16;
    using History = std::multimap<std::uint64_t, std::string>;  // by the time from which each holds

    std::map<std::uint64_t, History> histories_;
    std::map<std::uint32_t, std::string*> selected_;  // by CPU
};

// Builds an event's bytes and, the first time, its class from the same calls.
class Payload {
public:
    Payload(std::string& bytes, std::vector<Member>* members) : bytes_{bytes}, members_{members} { bytes.clear(); }

    template <typename Number>
    Payload& number(const char* name, Number value, std::uint8_t base = 10) {
        const FieldKind kind = std::is_signed_v<Number> ? FieldKind::signed_integer : FieldKind::unsigned_integer;
        if (members_ != nullptr) members_->push_back({name, number_class(kind, 8 * sizeof value, host_order, base)});
        bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
        return *this;
    }

    Payload& text(const char* name, const std::string& value) {
        if (members_ != nullptr) members_->push_back({name, string_class()});
        bytes_.append(value).push_back('\0');
        return *this;
    }

private:
    std::string& bytes_;
    std::vector<Member>* members_;
};

class Converter {
public:
    Converter(const IdTable& ids, const ThreadNames& names, symbols::ObjectFile* symbols, Output& output)
        : ids_{ids}, names_{names}, symbols_{symbols}, trace_{output} {}

    void convert(const Item& item) {
        Cpu& cpu = cpus_[item.cpu];
        if (cpu.stream == nullptr) cpu.stream = &trace_.stream(item.cpu);
        if (item.id == loss_id) {
            write_lone_switch_out(cpu);
            cpu.stream->end_packet();
            cpu.stream->discard(item.data);
            cpu.follows_loss = true;
        } else if (item.id >= rtems_id_count) {
            write(item.id, item.id == unreliable_time_id ? "UNRELIABLE_TIME" : "TIME_ADJUSTMENT", item,
                  [&](Payload payload) { payload.number("data", item.data, 16); });
        } else {
            convert(item, cpu);
        }
    }

    void finish(const Target& target) {
        for (auto& [index, cpu] : cpus_) write_lone_switch_out(cpu);
        // Trace Compass goes by the domain, and takes the names of events from the tracer and its version.
        std::vector<EnvironmentEntry> environment = {{"hostname", "RTEMS"},
                                                     {"sysname", "RTEMS"},
                                                     {"domain", "kernel"},
                                                     {"tracer_name", "lttng-modules"},
                                                     {"tracer_major", 2},
                                                     {"tracer_minor", 11},
                                                     {"tracer_patchlevel", 0},
                                                     {"rtems_record_version", ids_.version},
                                                     {"rtems_processors", target.cpus},
                                                     {"rtems_per_cpu_count", target.ring_items},
                                                     {"rtems_frequency", target.counter_hz}};
        for (const auto& [id_name, text] : target.facts) {
            std::string name = "rtems_" + id_name;
            std::ranges::transform(name, name.begin(), [](char c) { return static_cast<char>(std::tolower(c)); });
            environment.push_back({name, valid_utf8(text)});
        }
        trace_.finish(ns_per_second, std::move(environment), std::move(classes_));
    }

private:
    struct Cpu {
        StreamWriter* stream = nullptr;
        std::optional<Item> switch_out;  // waits for its other half
        bool follows_loss = false;
    };

    void convert(const Item& item, Cpu& cpu) {
        const auto vector = static_cast<std::int32_t>(item.data);
        switch (ids_.meanings[item.id]) {
            case Meaning::thread_id:
            case Meaning::thread_name: break;
            case Meaning::switch_out:
                write_lone_switch_out(cpu);
                cpu.switch_out = item;
                break;
            case Meaning::switch_in:
                if (!cpu.switch_out) return write_plain(item);
                write_switch(std::exchange(cpu.switch_out, std::nullopt)->data, item);
                break;
            case Meaning::interrupt_entry:
                write(item.id, "irq_handler_entry", item,
                      [&](Payload payload) { payload.number("irq", vector).text("name", ""); });
                break;
            case Meaning::interrupt_exit:
                write(item.id, "irq_handler_exit", item,
                      [&](Payload payload) { payload.number("irq", vector).number("ret", std::int32_t{1}); });
                break;
            default: write_plain(item);
        }
    }

    void write_switch(std::uint64_t previous, const Item& next) {
        // The records do not say why a thread stopped, so it is shown as ready. This is Linux's state for idle ones.
        constexpr std::int64_t task_idle = 0x402;
        const auto tid = [](std::uint64_t thread) { return is_idle(thread) ? 0 : static_cast<std::int32_t>(thread); };
        write(sched_switch_id, "sched_switch", next, [&](Payload payload) {
            payload.text("prev_comm", names_.name_of(previous, next))
                .number("prev_tid", tid(previous))
                .number("prev_prio", std::int32_t{0})
                .number("prev_state", is_idle(previous) ? task_idle : 0)
                .text("next_comm", names_.name_of(next.data, next))
                .number("next_tid", tid(next.data))
                .number("next_prio", std::int32_t{0});
        });
    }

    void write_lone_switch_out(Cpu& cpu) {
        if (cpu.switch_out) write_plain(*std::exchange(cpu.switch_out, std::nullopt));
    }

    void write_plain(const Item& item) {
        const Meaning meaning = ids_.meanings[item.id];
        write(item.id, ids_.names[item.id], item, [&](Payload payload) {
            payload.number("data", item.data, 16);
            if (meaning >= Meaning::thread_create && meaning <= Meaning::thread) {
                payload.text("name", names_.name_of(item.data, item));
            } else if (meaning == Meaning::code && symbols_ != nullptr) {
                const symbols::ObjectFile::Place& place = symbols_->find(item.data);
                payload.text("function", place.function).text("file", place.file).number("line", place.line);
            }
        });
    }

    // Only the classes that occur are declared. `kind` is an item's id, or sched_switch_id.
    template <typename Fill>
    void write(std::uint16_t kind, std::string_view name, const Item& item, const Fill& fill) {
        std::optional<std::uint16_t>& class_id = class_ids_[kind];
        std::vector<Member>* members = nullptr;
        if (!class_id) {
            class_id = classes_.size();
            classes_.push_back({.id = *class_id, .name = std::string{name}, .payload = structure_class({})});
            members = &classes_.back().payload->members;
        }
        fill(Payload{bytes_, members});
        Cpu& cpu = cpus_[item.cpu];
        cpu.stream->record(*class_id, item.ns, bytes_);
        // Readers then put the loss between this event and the one before it.
        if (std::exchange(cpu.follows_loss, false)) cpu.stream->end_packet();
    }

    const IdTable& ids_;
    const ThreadNames& names_;
    symbols::ObjectFile* symbols_;
    TraceWriter trace_;
    std::map<std::uint32_t, Cpu> cpus_;
    std::vector<EventClass> classes_;
    std::array<std::optional<std::uint16_t>, sched_switch_id + 1> class_ids_;
    std::string bytes_;
};

void import_dump(const Dump& dump, symbols::ObjectFile* symbols, Output& output, reader::ProblemLog& problems) {
    const IdTable* ids = read_version(dump, problems);
    if (ids == nullptr) return;
    ThreadNames names;
    bool has_events = false;
    reader::ProblemLog first_pass;
    read_items(dump, *ids, first_pass, [&](const Item& item) {
        const Meaning meaning = item.id < rtems_id_count ? ids->meanings[item.id] : Meaning::number;
        names.collect(item, meaning);
        has_events |= meaning != Meaning::thread_id && meaning != Meaning::thread_name;
    });
    for (const Problem& problem : first_pass.problems()) problems.add(problem);
    if (!has_events) {
        if (first_pass.has_errors() || dump.is_cut) return;
        problems.add(dump.problem(Severity::warning, Cause::selection, dump.items.size(), "the dump holds no events"));
    }

    Converter converter{*ids, names, symbols, output};
    reader::ProblemLog said_already;
    converter.finish(read_items(dump, *ids, said_already, [&](const Item& item) { converter.convert(item); }));
}

}  // namespace

std::string import_rtems(const Job& job, reader::ProblemLog& problems) {
    Output output{job};
    std::optional<symbols::ObjectFile> symbols;
    if (!job.elf.empty() && !symbols.emplace(job.elf).has_lines()) {
        problems.add(Severity::warning, Cause::unreadable_file, job.elf, {}, "has no debugging information",
                     "build with -g to get files and lines");
    }
    find_dumps(read_input(job.input), input_name(job.input), problems,
               [&](const Dump& dump) { import_dump(dump, symbols ? &*symbols : nullptr, output, problems); });
    return output.publish();
}

}  // namespace weft::import
