// What the user says through environment variables. A value that makes no sense is told and ignored.
#pragma once

#include <weft/trace.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::writer {

// Empty counts as not set. A set-user-ID program takes no orders from its caller's environment.
std::optional<std::string> variable(const char* name);
std::optional<std::int32_t> natural_number(std::string_view text);

std::optional<std::string> folder_from_environment();
std::optional<std::string> run_from_environment();
std::optional<std::uint64_t> max_stream_bytes_from_environment();
std::optional<weft_when_full> when_full_from_environment();
std::optional<weft_buffering> buffering_from_environment();

// See <weft/rank.h>.
bool is_recorded();
bool has_mpi();

// WEFT_EVENTS and WEFT_LEVEL.
class EventFilter {
public:
    EventFilter();

    bool allows(const std::string& name, int level);

    // Tells the user if WEFT_EVENTS has matched no event, since that is likely a slip.
    void tell_if_nothing_matched() const;

private:
    struct Rule {
        std::string pattern;
        bool enables;
    };
    std::vector<Rule> rules_;
    int max_level_ = WEFT_LEVEL_DEBUG;
    bool has_matched_ = false;
};

}  // namespace weft::writer
