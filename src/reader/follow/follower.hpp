// What a weft::Follower is made of.
#pragma once

#include <weft/follower.hpp>

#include "reader/follow/rounds.hpp"

namespace weft {

class [[gnu::visibility("hidden")]] Follower::Impl {
public:
    Impl(const std::vector<std::filesystem::path>& given, reader::Rounds::Options options)
        : rounds{given, std::move(options)} {}

    reader::Rounds rounds;
    Reader* round = nullptr;  // of the last event
    std::uint64_t round_count = 0;
    reader::Rounds::Clock::time_point last_look;
    bool is_finishing = false, is_in_last_round = false;
};

}  // namespace weft
