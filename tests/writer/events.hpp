// Events that several tests record.
#pragma once

#include <weft/writer.hpp>

#include "writer/helpers.hpp"

namespace weft::test {

using Count = Event<"count", Field<"n", std::int64_t>>;
using Padded = Event<"padded", Field<"n", std::int64_t>, Field<"padding", std::string_view>>;

inline DynamicEvent count_named(const std::string& name) { return {name, {{"n", DynamicType::of<std::int64_t>()}}}; }

// Matches a function that throws a WriteError with these words.
inline auto IsRefusedWith(const std::string& words) {
    return testing::ThrowsMessage<WriteError>(testing::HasSubstr(words));
}

}  // namespace weft::test
