// Takes RTEMS record dumps out of their wrappers: a console log, Base64 and zlib, in any combination.
#pragma once

#include <weft/schema.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "reader/problem_log.hpp"

namespace weft::import {

inline constexpr std::size_t dump_header_bytes = 8;

struct Dump {
    std::string_view items;  // what follows the header; the last may be cut
    ByteOrder order = ByteOrder::little;
    std::size_t data_bytes = 4;
    bool is_cut = false;  // which has been reported

    // Where it is: at a line of a log, at a byte of the file or, if it was unpacked, at neither.
    std::string file;
    std::size_t line = 0;
    std::optional<std::uint64_t> byte;

    std::size_t item_bytes() const { return 4 + data_bytes; }

    // A problem at an offset in `items`.
    Problem problem(Severity severity, Cause cause, std::size_t offset, std::string message,
                    std::string hint = {}) const;
};

// Calls `visit` with each dump, which is valid during the call. It is an error if there is none.
void find_dumps(std::string_view input, const std::string& file, reader::ProblemLog& problems,
                const std::function<void(const Dump&)>& visit);

}  // namespace weft::import
