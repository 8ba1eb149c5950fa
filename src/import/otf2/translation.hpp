// Turns the records of OTF2's locations into Weft's events.
#pragma once

#include <set>

#include "import/otf2/events.hpp"
#include "import/otf2/survey.hpp"

namespace weft::import::otf2 {

// The lines of a .weft-symbols file. A calling context stands for an address in an object that has this build id.
std::string symbols_of(const Definitions& definitions, const std::string& build_id);

class Translation {
public:
    Translation(const Definitions& definitions, const Survey& survey, std::string build_id)
        : definitions_(definitions), survey_(survey), build_id_(std::move(build_id)) {}

    void write(const Records& records, OTF2_LocationRef location, StreamWriter& stream);

private:
    void put(Event event, std::initializer_list<Value> values = {}) { record(*stream_, event, ns_, values); }

    void take(const Record& record);
    void enter(const Record& record);
    bool is_told_at_entry(const Record& record) const;
    std::uint32_t frame_of(std::uint64_t context);

    std::uint64_t communicator_id(std::uint32_t communicator);
    void post_in_vain(const Record& post, const Record& end);
    void post_blocking_receive(const Record& entry, const Record& end);
    void pass_message(const Record& record);
    void start_collective(const Record& begin, std::uint64_t id, std::uint32_t communicator, const Record& end);
    void use_window(const Record& record);
    void start_io(const Record& record);
    void end_io(const Record& record);
    void take_extra(const Record& record);

    const Definitions& definitions_;
    const Survey& survey_;
    const std::string build_id_;
    std::map<std::pair<std::int32_t, std::uint64_t>, std::uint64_t> sequences_;  // by rank and communicator
    std::set<std::int32_t> described_ranks_;
    std::set<std::uint64_t> named_handles_;

    // Of the location.
    const Records* records_ = nullptr;
    StreamWriter* stream_ = nullptr;
    std::int32_t rank_ = -1;
    std::uint64_t ns_ = 0;
    std::string_view call_;  // the name of the MPI call that is open
    const Record* call_end_ = nullptr;
    const Record* posted_receive_ = nullptr;
    std::set<std::uint64_t> defined_contexts_;
};

}  // namespace weft::import::otf2
