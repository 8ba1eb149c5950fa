#include <CLI/CLI.hpp>

#include <memory>

#include "launcher/record.hpp"
#include "producers.hpp"

namespace weft::cli {

void declare_record(CLI::App& app, Producer& chosen) {
    const auto recording = std::make_shared<launcher::Recording>();
    CLI::App& command = *app.add_subcommand("record", "Trace an unmodified program, with or without MPI");
    command.add_option("-o,-w,--output", recording->folder, "The trace's folder, which must be new or empty")
        ->type_name("DIR")
        ->required();
    command.add_flag("--all-polls", recording->records_all_polls,
                     "Record every test and probe that finds nothing, not just the first in a row");
    command
        .add_option("--sample-rate", recording->sample_rate,
                    "Stack samples for each second of a thread's CPU time, or `off`; 250 by default")
        ->type_name("RATE");
    // The program's arguments are what is left over: in a list option, a word such as [a,b] would be taken apart.
    const CLI::Option* program =
        command.add_option("COMMAND", "After `--`: the command to run, with its arguments")->type_name("");
    command.prefix_command();
    command.footer("The exit status is the command's.\n\nExample: weft record --output run -- mpirun -n 8 ./app");
    command.callback([&command, &chosen, program, recording] {
        std::vector<std::string>& words = recording->command = command.remaining();
        if (program->empty() || words.empty() || words[0] != "--") {
            throw std::invalid_argument{
                program->empty() || words.empty() || !words[0].starts_with("--")
                    ? "`weft record` needs `--` and then a command, as in `weft record -o run -- mpirun -n 8 ./app`"
                    : "`weft record` does not take `" + words[0] + "`; the command goes after `--`"};
        }
        words[0] = program->results()[0];
        chosen = {[recording](const Extras& /*extras*/) { return launcher::record(*recording); }};
    });
}

}  // namespace weft::cli
