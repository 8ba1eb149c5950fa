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

using reader::tell;

[[noreturn]] void hand_over(const char* name, char** argv, const char* if_missing) {
    const std::filesystem::path program =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / WEFT_PROGRAM_TO_HELPERS / name;
    execv(program.c_str(), argv);
    if (errno != ENOENT) throw std::system_error{errno, std::generic_category(), program};
    throw std::runtime_error{if_missing};
}

}  // namespace

int run_program(int argc, char** argv, const Extras& extras) {
    std::signal(SIGPIPE, SIG_IGN);
    try {
        std::optional<Arguments> arguments = parse_arguments({argv + 1, argv + argc});
        if (!arguments) return nothing_lost;
        if ((arguments->producer.needs_otf2 || arguments->output.format == "otf2") && extras.make_otf2 == nullptr) {
            hand_over(
                "weft-otf2", argv,
                "this Weft was built without the OTF2 library; install libopen-trace-format2-dev, and build again");
        }
        if (arguments->producer.run) return arguments->producer.run(extras);
        if (arguments->output.format == "parquet" && extras.make_parquet == nullptr) {
            hand_over("weft-parquet", argv,
                      "this Weft was built without Apache Arrow, which Parquet needs; get it with `scripts/setup "
                      "parquet`, or as conda-forge's libarrow and libparquet, and build again");
        }
        if (arguments->command == Arguments::Command::view && extras.view == nullptr)
            hand_over("weft-view", argv,
                      "the viewer's program, libexec/weft/weft-view, is missing; install Weft again");
        arguments->output.make_parquet = extras.make_parquet;
        arguments->output.make_otf2 = extras.make_otf2;
        return run(*arguments, extras);
    } catch (const Interrupted& interrupt) {
        std::raise(interrupt.signal);  // so that a shell knows
    } catch (const std::invalid_argument& error) {
        tell(error.what());
        std::fputs("Try `weft --help`.\n", stderr);
        return wrong_usage;
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::broken_pipe) return nothing_lost;  // `weft print | head` has all that it wants
        tell(error.what());
    } catch (const std::bad_alloc&) {
        tell("out of memory");
    } catch (const std::exception& error) {
        tell(error.what());
    }
    return damaged;
}

}  // namespace weft::cli
