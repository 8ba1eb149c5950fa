// The global definitions of an OTF2 archive. A record may refer to one that is missing, and then gets an empty one.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "output/otf2/library.hpp"

namespace weft::import::otf2 {

using namespace weft::otf2;

template <typename Value>
class Table : public std::map<std::uint64_t, Value> {
public:
    const Value& operator()(std::uint64_t id) const {
        static const Value missing{};
        const auto found = this->find(id);
        return found != this->end() ? found->second : missing;
    }
};

struct Definitions {
    static constexpr std::uint32_t none = OTF2_UNDEFINED_UINT32;

    struct Process {
        std::uint32_t node = none, creator = none;
        std::int32_t rank = -1;
    };
    struct Location {
        std::uint32_t process = none;
    };
    struct Region {
        std::uint32_t name = none;
        OTF2_Paradigm paradigm = OTF2_PARADIGM_UNKNOWN;
    };
    struct Group {
        std::vector<std::int32_t> ranks;
        std::map<std::int32_t, std::int32_t> places;  // by rank
        bool is_self = false;
        bool has_global_members = false;  // records then give ranks, and not places in the group
    };
    struct Communicator {
        std::uint32_t name = none, group = none;
        std::uint32_t other_group = none;  // of an intercommunicator
    };
    struct Context {
        std::uint32_t region = none, line = none, parent = none;
    };
    struct Line {
        std::uint32_t file = none, number = 0;
    };
    struct MetricMember {
        std::uint32_t name = none;
        double factor = 1;
    };
    struct Handle {
        std::uint32_t name = none, file = none, communicator = none, parent = none;
    };
    // One rank's view of a communicator.
    struct Membership {
        // The rank that a record's number stands for, or -1.
        std::int32_t rank_at(std::uint32_t place) const;

        std::int32_t own_rank = -1, own_place = 0, size = 0;
        const Group* peers = nullptr;
    };

    // Throws std::runtime_error.
    explicit Definitions(OTF2_Reader* reader);

    std::int32_t rank_of(std::uint64_t location) const { return processes(locations(location).process).rank; }
    Membership membership(std::uint32_t communicator, std::int32_t rank) const;
    const std::string& name_of_region(std::uint32_t region) const { return region_names(region); }
    std::uint64_t ns_of(OTF2_TimeStamp time) const;

    std::uint64_t ticks_per_second = 0, first_time = 0, first_unix_ns = OTF2_UNDEFINED_TIMESTAMP;
    std::int32_t rank_count = 0;
    bool is_from_weft = false;
    Table<std::string> texts, region_names;
    Table<std::uint32_t> host_names, file_names, windows;  // a window has its communicator
    Table<Process> processes;
    Table<Location> locations;
    std::vector<std::uint64_t> main_locations;  // by rank; none without MPI
    Table<Region> regions;
    Table<Group> groups;
    Table<Communicator> communicators;
    Table<Context> contexts;
    Table<Line> lines;
    Table<MetricMember> metric_members;
    Table<std::vector<std::uint32_t>> metrics;  // their members
    Table<Handle> handles;
    Table<std::uint64_t> sample_periods_ns;  // by interrupt generator; 0 if it counts something else
    Table<std::optional<Attribute>> attributes;
    Table<std::optional<Extra>> extras;

private:
    void assign_ranks();
};

}  // namespace weft::import::otf2
