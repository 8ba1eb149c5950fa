// The records of one location, in memory: OTF2 tells some things only at an operation's end that Weft tells at its
// start.
#pragma once

#include <span>

#include "import/otf2/definitions.hpp"

namespace weft::import::otf2 {

struct Record {
    enum class Kind : std::uint8_t {
        enter,
        leave,
        sample,
        metric,
        pause,
        resume,
        extra,
        send,
        send_done,
        post,
        receive,
        cancel,
        collective_begin,
        collective_end,
        group_sync,
        epoch,
        access,
        io_begin,
        io_end,
    };

    Kind kind = Kind::enter;
    std::uint8_t code = 0;                      // of its operation, step or extra
    bool has_request = false;                   // otherwise it blocks
    bool is_of_window = false;                  // for a collective
    bool is_collective = false;                 // for I/O
    std::uint32_t subject = Definitions::none;  // its region, communicator, window, handle, context or metric member
    std::uint32_t peer = Definitions::none;     // or root, group or caller
    std::uint32_t tag = 0;
    std::uint32_t partner = Definitions::none;  // the index of the record that ends it, or that it ends
    std::uint32_t first_attribute = 0;
    std::uint64_t ns = 0, bytes = 0, request = 0;
};

class Records {
public:
    // What cannot be read is left out, and then error() is not empty.
    Records(OTF2_Reader* reader, const Definitions& definitions, OTF2_LocationRef location);

    const std::string& error() const { return error_; }
    std::span<const Record> all() const { return records_; }
    std::optional<std::uint64_t> attribute(const Record& record, Attribute wanted) const;
    // Null if the trace lacks it.
    const Record* partner_of(const Record& record) const {
        return record.partner != Definitions::none ? &records_[record.partner] : nullptr;
    }

    // For the library's callbacks.
    Record& add(Record record, OTF2_TimeStamp time, const OTF2_AttributeList* attributes);
    const Definitions& definitions() const { return definitions_; }

private:
    void find_partners();

    const Definitions& definitions_;
    std::vector<Record> records_;
    std::vector<std::pair<Attribute, std::uint64_t>> attributes_;
    std::string error_;
};

}  // namespace weft::import::otf2
