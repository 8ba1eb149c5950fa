#include "output/otf2/library.hpp"

#include <cstdarg>
#include <cstdio>
#include <utility>

namespace weft::otf2 {
namespace {

std::string first_error;

[[gnu::format(printf, 6, 0)]] OTF2_ErrorCode keep_error(void* /*data*/, const char* /*file*/, std::uint64_t /*line*/,
                                                        const char* /*function*/, OTF2_ErrorCode code,
                                                        const char* format, va_list arguments) {
    if (!first_error.empty() || code <= OTF2_SUCCESS) return code;
    std::array<char, 1024> text{};
    if (format != nullptr) std::vsnprintf(text.data(), text.size(), format, arguments);
    first_error = std::string{OTF2_Error_GetDescription(code)} + ": " + text.data();
    return code;
}

}  // namespace

void capture_errors() { OTF2_Error_RegisterCallback(keep_error, nullptr); }

std::string take_error() { return std::exchange(first_error, {}); }

analysis::Pattern pattern_of(OTF2_CollectiveOp operation) {
    using analysis::Pattern;
    switch (operation) {
        case OTF2_COLLECTIVE_OP_BCAST:
        case OTF2_COLLECTIVE_OP_SCATTER:
        case OTF2_COLLECTIVE_OP_SCATTERV: return Pattern::one_to_all;
        case OTF2_COLLECTIVE_OP_GATHER:
        case OTF2_COLLECTIVE_OP_GATHERV:
        case OTF2_COLLECTIVE_OP_REDUCE: return Pattern::all_to_one;
        case OTF2_COLLECTIVE_OP_SCAN:
        case OTF2_COLLECTIVE_OP_EXSCAN: return Pattern::prefix;
        case OTF2_COLLECTIVE_OP_DESTROY_HANDLE: return Pattern::other;
        default: return Pattern::all_to_all;
    }
}

}  // namespace weft::otf2
