// A caller's options, checked, and with the environment's say applied.
#pragma once

#include <weft/trace.h>
#include <weft/schema.hpp>

#include <optional>
#include <string>
#include <vector>

namespace weft::writer {

// Four files of one page each, which is the least that a flight recorder turns through.
inline constexpr std::uint64_t min_stream_bytes = 16 << 10;

EnvironmentEntry entry_of(const weft_entry& entry);

// What all processes of a trace must agree on.
struct Layout {
    CtfVersion version = CtfVersion::ctf1_8;
    weft_clock_kind clock = WEFT_CLOCK_MONOTONIC;
    bool has_thread_id = false;
    bool has_order = false;
    bool has_compact_headers = false;  // only in CTF 1.8, and without thread ids or order
    std::string run;
    std::vector<Member> packet_context;  // the caller's own members
};

// What each process decides for itself. Zero or empty leaves a member to the default.
struct Tuning {
    std::string packet_context;  // the values, as they are written
    std::uint64_t (*now)() = nullptr;
    std::optional<std::int32_t> rank;
    weft_buffering buffering = WEFT_BUFFERING_AUTOMATIC;
    std::uint32_t flush_interval_ms = 0;
    std::uint64_t max_stream_bytes = 0;
    weft_when_full when_full = WEFT_WHEN_FULL_DROP;

    // Whether `other` asks for nothing but what this has.
    bool satisfies(const Tuning& other) const;
};

// What a process has to do with the MPI library. See <weft/rank.h>.
enum class Part : std::uint8_t {
    none,
    bystander,  // it is recorded, but has no MPI
    rank,
};

// This takes the loader's lock, under which static constructors register events. So it must not run under ours.
Part part_of_this_process();

struct Settings {
    // Throws Failure.
    Settings(const char* folder_name, const weft_options& asked, Part its_part);

    std::string folder;
    Part part;
    bool overrules_options = false;
    Layout layout;
    Tuning tuning;
    std::vector<EnvironmentEntry> environment;
};

}  // namespace weft::writer
