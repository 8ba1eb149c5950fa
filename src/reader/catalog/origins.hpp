// Which recording each stream comes from. That is its trace, unless the trace is a copy in which several were merged.
// Ranks, threads and CPUs of different origins are different ones, whatever their numbers.
#pragma once

#include <weft/event_view.hpp>

#include <memory>
#include <span>
#include <vector>

namespace weft::reader {

struct Origin {
    // Null if the environment has no such entry, or it is empty, or it holds the other of Int128 and std::string.
    template <typename Value>
    const Value* find(std::string_view entry_name) const {
        for (const std::vector<EnvironmentEntry>* entries : {&own_environment, common_environment.get()}) {
            for (const EnvironmentEntry& entry : *entries) {
                if (entry.name != entry_name) continue;
                const auto* text = std::get_if<std::string>(&entry.value);
                return text != nullptr && text->empty() ? nullptr : std::get_if<Value>(&entry.value);
            }
        }
        return nullptr;
    }

    std::size_t trace_index = 0;
    std::string name;  // the trace's folder, and in a merged copy also a number
    std::vector<EnvironmentEntry> own_environment;
    std::shared_ptr<const std::vector<EnvironmentEntry>> common_environment;  // of all origins in its trace
};

struct Origins {
    std::vector<Origin> all;
    std::vector<std::uint32_t> by_stream;  // indexes into `all`
};

Origins find_origins(std::span<const TraceInfo> traces, std::span<const StreamInfo> streams);

// The two kinds of environment entry with which a merged copy describes its origins, which count from 1. The first
// lists an origin's streams, each as CLASS:FIRST-LAST, and the second has a value on which the origins disagree.
std::string origin_streams_entry(std::size_t number);
std::string origin_value_entry(std::size_t number, std::string_view name);

}  // namespace weft::reader
