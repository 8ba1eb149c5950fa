// The numbers by which the records of an OTF2 export refer to things, and in the end their definitions.
#pragma once

#include "output/otf2/archive.hpp"
#include "output/otf2/survey.hpp"

namespace weft::otf2 {

// Numbers its keys from 0 up, since readers expect each kind of definition in that order.
template <typename Key>
class Numbering {
public:
    std::uint32_t operator()(const Key& key) {
        const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
        if (is_new) keys_.push_back(&entry->first);
        return entry->second;
    }
    std::uint32_t size() const { return static_cast<std::uint32_t>(keys_.size()); }
    const Key& operator[](std::uint32_t number) const { return *keys_[number]; }

private:
    std::map<Key, std::uint32_t> numbers_;
    std::vector<const Key*> keys_;
};

// The first locations and processes are the ranks, of one job after the other.
class Definitions {
public:
    struct Communicator {
        OTF2_CommRef id = 0;
        std::vector<std::uint64_t> members;            // among all ranks
        std::map<std::int32_t, std::uint32_t> places;  // by the rank in its job
        std::string name;

        std::uint32_t place_of(std::int32_t rank) const { return rank >= 0 ? places.at(rank) : OTF2_UNDEFINED_UINT32; }
    };

    Definitions(const Survey& survey, analysis::Timeline& timeline);

    std::size_t rank_count() const { return rank_count_; }
    std::size_t location_count() const { return locations_.size(); }
    std::uint32_t number_of(analysis::Rank rank) const { return first_ranks_.at(rank.origin) + rank.number; }

    OTF2_LocationRef location_of(analysis::TrackId track);
    // A counter's values come when they end, which is too late for the location of a thread.
    std::pair<OTF2_LocationRef, OTF2_MetricRef> metric_of(const analysis::Counter& counter);
    Communicator& communicator_of(const analysis::Transfer& transfer) {
        return communicators_.at({transfer.rank.origin, transfer.communicator});
    }
    OTF2_RmaWinRef window_of(const analysis::Transfer& transfer) { return windows_(&communicator_of(transfer)); }
    OTF2_IoHandleRef file_of(const analysis::Transfer& transfer) { return files_(&communicator_of(transfer)); }
    OTF2_GroupRef group_of(const std::vector<std::uint64_t>& ranks) { return 1 + groups_(ranks); }
    void describe(const analysis::ProcessFacts& facts);

    std::uint64_t sample_period_ns = 0;

    // A region has the number of its name, and a calling context is one below its frame.
    void write(OTF2_GlobalDefWriter* writer, const Archive& archive, bool counts_from_epoch);

private:
    struct Process {
        std::string name, host;
    };
    struct Location {
        std::optional<analysis::TrackId> track;
        std::uint32_t process = 0;
        std::string counter;
    };

    std::uint32_t process_of(analysis::TrackId id);
    std::uint32_t process_named(const std::string& name, const std::string& host);
    OTF2_StringRef text(std::string_view wanted);
    void write_locations(const Archive& archive);
    void write_code();
    void write_mpi();
    void write_own();

    analysis::Timeline& timeline_;
    std::size_t rank_count_ = 0;
    std::map<std::uint32_t, std::uint32_t> first_ranks_;  // by origin
    std::vector<Process> processes_;
    std::map<std::string, std::uint32_t> other_processes_;
    std::vector<Location> locations_;
    std::map<analysis::TrackId, OTF2_LocationRef> by_track_;
    std::map<std::uint32_t, std::pair<OTF2_LocationRef, OTF2_MetricRef>> by_counter_;
    std::map<Survey::Communicator, Communicator> communicators_;
    Numbering<const Communicator*> windows_, files_;
    Numbering<std::vector<std::uint64_t>> groups_;
    Numbering<std::string> metrics_, texts_;
    OTF2_GlobalDefWriter* writer_ = nullptr;
};

}  // namespace weft::otf2
