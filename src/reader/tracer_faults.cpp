#include "reader/tracer_faults.hpp"

#include <fmt/core.h>

#include <tuple>

#include "schema/query.hpp"

namespace weft::reader {

std::string hint_for_packet_times(const Schema& schema) {
    const auto number = [&](std::string_view name) {
        const auto* value = find_environment<Int128>(schema, name);
        return value != nullptr ? *value : 0;
    };
    const std::string_view tracer = tracer_name(schema);
    const std::tuple version{number("tracer_major"), number("tracer_minor"), number("tracer_patch")};
    const bool is_known = (tracer.starts_with("lttng") && version < std::tuple{2, 11, 0}) ||
                          (tracer == "barectf" && version < std::tuple{2, 3, 1});
    return is_known
               ? fmt::format("this is a known fault of this version of {}, and the events' own times are right", tracer)
               : "the events' own times are used";
}

}  // namespace weft::reader
