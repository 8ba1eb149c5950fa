#include <csignal>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <system_error>

#include "commands.hpp"
#include "reader/problem_log.hpp"

namespace {

void complain(std::string_view message) {
    std::fprintf(stderr, "weft: %s\n", weft::reader::printable(message).c_str());
}

}  // namespace

int main(int argc, char** argv) {
    using namespace weft::cli;
    std::signal(SIGPIPE, SIG_IGN);
    try {
        const std::optional<Arguments> arguments = parse_arguments({argv + 1, argv + argc});
        if (!arguments) return nothing_lost;
        return arguments->producer ? arguments->producer() : run(*arguments);
    } catch (const std::invalid_argument& error) {
        complain(error.what());
        std::fputs("Try `weft --help`.\n", stderr);
        return wrong_usage;
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::broken_pipe) return nothing_lost;  // `weft print | head` has all that it wants
        complain(error.what());
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return damaged;
}
