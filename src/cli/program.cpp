#include "program.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <system_error>

#include "commands.hpp"
#include "progress.hpp"
#include "reader/problem_log.hpp"

namespace weft::cli {
namespace {

void complain(std::string_view message) { std::fprintf(stderr, "weft: %s\n", reader::printable(message).c_str()); }

[[noreturn]] void hand_over_to_parquet(char** argv) {
    const std::filesystem::path program =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / WEFT_PARQUET_PROGRAM;
    execv(program.c_str(), argv);
    if (errno != ENOENT) throw std::system_error{errno, std::generic_category(), program};
    throw std::runtime_error{
        "this Weft was built without Apache Arrow, which Parquet needs; get it with `scripts/setup parquet`, or as "
        "conda-forge's libarrow and libparquet, and build again"};
}

}  // namespace

int run_program(int argc, char** argv, output::OutputOptions::MakeTables make_parquet, Arguments::View view) {
    std::signal(SIGPIPE, SIG_IGN);
    try {
        std::optional<Arguments> arguments = parse_arguments({argv + 1, argv + argc});
        if (!arguments) return nothing_lost;
        if (arguments->producer) return arguments->producer();
        if (arguments->output.format == "parquet" && make_parquet == nullptr) hand_over_to_parquet(argv);
        arguments->output.make_parquet = make_parquet;
        arguments->view = view;
        return run(*arguments);
    } catch (const Interrupted& interrupt) {
        std::raise(interrupt.signal);  // so that a shell knows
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

}  // namespace weft::cli
