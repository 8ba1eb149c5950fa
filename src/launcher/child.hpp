#pragma once

#include "launcher/environment.hpp"

namespace weft::launcher {

struct Ending {
    int status = 0;       // as a shell gives it: 128 + N after signal N, 126 or 127 if the command did not start
    int start_error = 0;  // an errno value
};

// Runs the command and waits for it. Signals that are sent to this process meanwhile go to the command.
Ending run_child(const Launch& launch);

}  // namespace weft::launcher
