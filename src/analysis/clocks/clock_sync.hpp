// Compares the clocks of several traces by the messages between them, and brings them into step.
#pragma once

#include "reader/pass.hpp"

namespace weft::analysis {

// Warns of the hosts between which messages arrive before they leave. It reads the traces if they can have any.
void check_clocks(reader::Pass& pass);

struct ClockSync {
    std::vector<ClockShift> shifts;   // to open the traces with, after those that they have now
    std::vector<std::string> report;  // a line for each host that is moved
    std::vector<Problem> warnings;
    bool relates_all = false;
};

// The host of the first trace keeps its clock.
ClockSync find_clock_sync(reader::Pass& pass);

}  // namespace weft::analysis
