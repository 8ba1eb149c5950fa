#pragma once

#include <functional>

#include "launcher/environment.hpp"

namespace weft::launcher {

struct Ending {
    int status = 0;       // as a shell gives it: 128 + N after signal N, 126 or 127 if the command did not start
    int start_error = 0;  // an errno value
};

// Runs the command and waits for it. Signals that are sent to this process meanwhile go to the command.
// `when_started` is called with those signals blocked, which a thread that it starts must keep.
Ending run_child(const Launch& launch, const std::function<void()>& when_started = {});

}  // namespace weft::launcher
