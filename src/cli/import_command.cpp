#include <CLI/CLI.hpp>
#include <csignal>
#include <memory>

#include "commands.hpp"
#include "import/import.hpp"
#include "producers.hpp"

namespace weft::cli {
namespace {

using Importer = import::ImportFunction;

int run_import(Importer importer, const import::Job& job) {
    std::signal(SIGXFSZ, SIG_IGN);  // as in run()
    reader::ProblemLog problems;
    const std::string summary = importer(job, problems);
    for (const Problem& problem : problems.problems()) reader::show(problem);
    output::Destination standard_output;
    if (!summary.empty()) standard_output.put(reader::printable(summary) + '\n');
    standard_output.finish();
    return problems.has_errors() ? damaged : nothing_lost;
}

struct ImportFormat {
    const char* name;
    Importer importer;  // null for the one of the Extras
    const char *help, *input, *input_help, *elf_help, *example;
};

constexpr ImportFormat formats[] = {
    {"firmware", import::import_firmware, "The packets of Weft's firmware writer", "CAPTURE",
     "What a serial line gave, or a dump of memory; - is standard input",
     "The firmware, which describes its events; not needed if it sent that description",
     "weft import firmware --elf sensor.elf --output run.ctf serial.bin"},
    {"rtems", import::import_rtems, "The event records of RTEMS 5 or 6", "DUMP",
     "Raw, zlib, Base64 or a console log; - is standard input",
     "The program, to turn code addresses into function, file and line",
     "weft import rtems --elf app.exe --output run.ctf console.log"},
    {"otf2", nullptr, "An OTF2 archive, as from Score-P or EZTrace", "ANCHOR", "Its file *.otf2, or the folder of that",
     nullptr, "weft import otf2 --output run.ctf scorep-run/traces.otf2"},
};

}  // namespace

void declare_import(CLI::App& app, Producer& chosen) {
    CLI::App& command = *app.add_subcommand("import", "Make a trace of a capture from firmware or RTEMS, or of OTF2");
    command.footer("Example: weft import rtems --output run.ctf console.log")->require_subcommand(0, 1)->allow_extras();
    for (const ImportFormat& format : formats) {
        const auto job = std::make_shared<import::Job>();
        CLI::App& added = *command.add_subcommand(format.name, format.help)->allow_extras(false);
        added.footer(std::string{"Example: "} + format.example);
        added.add_option(format.input, job->input, format.input_help)->type_name("")->required();
        added.add_option("-o,-w,--output", job->output, "The trace's folder, which must be new or empty")
            ->type_name("DIR")
            ->required();
        if (format.elf_help != nullptr) {
            added.add_option("--elf", job->elf, format.elf_help)->type_name("FILE");
        } else {
            added.add_flag("--keep-clocks", job->keeps_clocks, "Do not bring the ranks' clocks into step");
        }
        added.callback([&chosen, job, importer = format.importer] {
            chosen = {[job, importer](const Extras& extras) {
                          return run_import(importer != nullptr ? importer : extras.import_otf2, *job);
                      },
                      importer == nullptr};
        });
    }
    command.callback([&command] {
        if (command.get_subcommands().empty() || !command.remaining().empty())
            throw std::invalid_argument{"`weft import` takes a format first: `firmware`, `rtems` or `otf2`"};
    });
}

}  // namespace weft::cli
