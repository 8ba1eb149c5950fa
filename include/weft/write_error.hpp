#pragma once

#include <weft/trace.h>

#include <stdexcept>
#include <system_error>

namespace weft {

// Thrown by opening a trace or stream and by declaring an event; never by recording.
class WriteError : public std::runtime_error {
public:
    explicit WriteError(const weft_error& error) : std::runtime_error{error.message}, code_{error.code} {}

    // errc::file_exists for a taken id or folder, errc::invalid_argument for a wrong option or declaration.
    std::error_code code() const noexcept { return {code_, std::generic_category()}; }

private:
    int code_;
};

namespace detail {

// Calls a function of the C interface, whose last parameter is a weft_error.
template <class Function, class... Arguments>
auto call_or_throw(Function function, Arguments... arguments) {
    weft_error error;
    const auto result = function(arguments..., &error);
    if (error.code != 0) throw WriteError{error};
    return result;
}

}  // namespace detail
}  // namespace weft
