// When events may be missing. A pass that goes by time needs this in advance, since a stream shows a loss only with its
// next event, and other streams have gone on by then.
#pragma once

#include <vector>

#include "reader/pass.hpp"

namespace weft::reader {

class LossTimes {
public:
    // Decodes each packet after which a tracer has discarded events. If it is not needed, it knows of no loss.
    LossTimes(Pass& pass, bool is_needed);

    // Whether any stream of the origin may lack events between these two times.
    bool within(std::size_t origin, Int128 begin_ns, Int128 end_ns) const {
        return !by_origin_[origin].empty() && overlap(by_origin_[origin], {begin_ns, end_ns});
    }

private:
    static bool overlap(const std::vector<Range>& losses, Range times);

    std::vector<std::vector<Range>> by_origin_;  // in order, and apart
};

}  // namespace weft::reader
