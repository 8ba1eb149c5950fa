// The files of an OTF2 archive that is being written.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>

#include "output/otf2/library.hpp"

namespace weft::otf2 {

// Throws std::runtime_error, as do all functions here.
void check(OTF2_ErrorCode code);

class Archive {
public:
    using Attributes = std::initializer_list<std::pair<Attribute, std::uint64_t>>;

    // OTF2 has no time below 0, so `zero_ns` is taken off each.
    Archive(const std::filesystem::path& folder, std::size_t ranks, Int128 zero_ns);

    // Goes with the next record.
    void attach(Attribute attribute, std::uint64_t value);

    // Calls one of the library's OTF2_EvtWriter functions. A time before the location's last counts as that.
    template <typename... Fields>
    void write(OTF2_LocationRef id, Int128 ns,
               OTF2_ErrorCode (*record)(OTF2_EvtWriter*, OTF2_AttributeList*, OTF2_TimeStamp, Fields...),
               std::type_identity_t<Fields>... fields) {
        Location& location = advance(id, ns);
        check(record(location.writer, attributes_.get(), location.time, fields...));
    }
    void write_extra(OTF2_LocationRef id, Int128 ns, Extra extra, Attributes fields);

    std::uint64_t records_of(OTF2_LocationRef id) const { return id < locations_.size() ? locations_[id].records : 0; }
    OTF2_TimeStamp first_time() const { return std::min(first_time_, last_time_); }
    OTF2_TimeStamp last_time() const { return last_time_; }
    Int128 zero_ns() const { return zero_ns_; }

    void finish(std::size_t location_count, const std::function<void(OTF2_GlobalDefWriter*)>& define);

private:
    struct Location {
        OTF2_EvtWriter* writer = nullptr;
        OTF2_TimeStamp time = 0;
        std::uint64_t records = 0;
    };

    Location& open(OTF2_LocationRef id);
    Location& advance(OTF2_LocationRef id, Int128 ns);

    std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_{nullptr, OTF2_Archive_Close};
    std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_{OTF2_AttributeList_New(),
                                                                                             OTF2_AttributeList_Delete};
    std::deque<Location> locations_;
    Int128 zero_ns_;
    OTF2_TimeStamp first_time_ = OTF2_UNDEFINED_TIMESTAMP, last_time_ = 0;
};

}  // namespace weft::otf2
