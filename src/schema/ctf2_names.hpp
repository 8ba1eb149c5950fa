// The words of CTF 2 that stand for enumerations, for the printer and the parser.
#pragma once

#include <weft/schema.hpp>

#include <array>
#include <string_view>

namespace weft {

// In the order of Role.
inline constexpr std::array<std::string_view, role_count> ctf2_role_names = {"packet-magic-number",
                                                                             "metadata-stream-uuid",
                                                                             "data-stream-class-id",
                                                                             "data-stream-id",
                                                                             "packet-total-length",
                                                                             "packet-content-length",
                                                                             "default-clock-timestamp",
                                                                             "packet-end-default-clock-timestamp",
                                                                             "discarded-event-record-counter-snapshot",
                                                                             "packet-sequence-number",
                                                                             "event-record-class-id"};

// In the order of Scope.
inline constexpr std::array<std::string_view, scope_count> ctf2_scope_names = {"packet-header",
                                                                               "packet-context",
                                                                               "event-record-header",
                                                                               "event-record-common-context",
                                                                               "event-record-specific-context",
                                                                               "event-record-payload"};

// By number.
inline constexpr std::array<std::string_view, 15> ctf2_level_names = {
    "emergency",    "alert",      "critical",       "error",         "warning",
    "notice",       "info",       "debug:system",   "debug:program", "debug:process",
    "debug:module", "debug:unit", "debug:function", "debug:line",    "debug"};

}  // namespace weft
