#include "writer/procfs.hpp"

#include <sstream>
#include <string>

#include "writer/folder/files.hpp"
#include "writer/messages.hpp"

namespace weft::writer {

std::optional<ProcessStatus> status_of(pid_t process) {
    std::string line;
    try {
        line = read_file("/proc/" + std::to_string(process) + "/stat").value_or("");
    } catch (const Failure&) {
        return std::nullopt;
    }
    // The second field is the program's name in parentheses, and may hold anything.
    std::istringstream fields{line.substr(line.rfind(')') + 1)};
    constexpr int state_field = 3, start_field = 22;
    std::string state, skipped;
    fields >> state;
    for (int field = state_field + 1; field < start_field; ++field) fields >> skipped;
    ProcessStatus status{.main_thread_has_ended = state == "Z"};
    return fields >> status.start_ticks ? std::optional{status} : std::nullopt;
}

}  // namespace weft::writer
