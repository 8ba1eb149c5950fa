// The commands that make a trace, and so take none of the reading options.
#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace weft::cli {

struct Extras;

struct Producer {
    std::function<int(const Extras&)> run;  // returns the exit status, and throws as cli::run() does
    bool needs_otf2 = false;
};

// Each adds its command to `app`, and sets `chosen` if the command line names it.
void declare_import(CLI::App& app, Producer& chosen);
void declare_record(CLI::App& app, Producer& chosen);

}  // namespace weft::cli
