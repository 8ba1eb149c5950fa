#include "launcher/environment.hpp"

#include <fmt/format.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

namespace weft::launcher {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

std::string joined(const Names& names, const std::string& separator) {
    return fmt::to_string(fmt::join(names, separator));
}

// Returns the names of the variables that it has set.
Names preload(Environment& environment, const fs::path& library) {
    // A program that was built with AddressSanitizer otherwise refuses to run with anything preloaded.
    environment.append("ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    if (library.string().find_first_of(":;") != std::string::npos) {
        throw std::runtime_error{library.string() +
                                 ": the loader cannot preload from a path with : or ; in it; install Weft elsewhere"};
    }
    if (library.string().find(' ') == std::string::npos) {
        environment.append("LD_PRELOAD", ":", library);
        return {"ASAN_OPTIONS", "LD_PRELOAD"};
    }
    // A space would end the path in LD_PRELOAD.
    environment.append("LD_PRELOAD", ":", library.filename());
    environment.append("LD_LIBRARY_PATH", ":", library.parent_path());
    return {"ASAN_OPTIONS", "LD_PRELOAD", "LD_LIBRARY_PATH"};
}

// The value of an Open MPI parameter in the user's or the installation's file.
std::optional<std::string> configured(const std::string& parameter, const Environment& environment) {
    const fs::path prefix = fs::weakly_canonical(find_program("mpirun").value_or("/")).parent_path().parent_path();
    for (const fs::path& path :
         {fs::path{environment.get("HOME")} / ".openmpi/mca-params.conf", prefix / "etc/openmpi-mca-params.conf",
          fs::path{"/etc/openmpi/openmpi-mca-params.conf"}}) {
        std::ifstream file{path};
        for (std::string line; std::getline(file, line);) {
            std::istringstream name_part{line.substr(0, line.find('='))}, value_part{line.substr(line.find('=') + 1)};
            std::string name, value;
            if (name_part >> name && name == parameter && std::getline(value_part >> std::ws, value)) return value;
        }
    }
    return std::nullopt;
}

// Open MPI 4 loses a variable that it is given by name if the value has an equals sign, as a folder `n=8` has.
Names with_awkward_values(Names names, const Environment& environment, const std::string& separator) {
    for (std::string& name : names) {
        const std::string value = environment.get(name);
        if (value.find('=') != std::string::npos && value.find_first_of(separator + ";") == std::string::npos)
            name += "=" + value;
    }
    return names;
}

// Open MPI passes on only what it is told to: by options -x, which may stand in a file, or by a list. It refuses a job
// that has both, so the list is used only by who has one already.
void forward_in_open_mpi(Launch& launch, Names names, const fs::path& notes) {
    const std::string list = "mca_base_env_list", variable = "OMPI_MCA_" + list;
    Environment& environment = launch.environment;
    std::string separator = environment.get(variable + "_delimiter");
    if (separator.empty()) separator = configured(list + "_delimiter", environment).value_or(";");
    names = with_awkward_values(std::move(names), environment, separator);
    const auto value_of_option = [&](std::initializer_list<std::string_view> options) -> std::string* {
        std::vector<std::string>& words = launch.command;
        const auto option = std::find_first_of(words.begin(), words.end() - 1, options.begin(), options.end());
        return option != words.end() - 1 ? &option[1] : nullptr;
    };

    if (std::string* given = value_of_option({list})) {
        *given += separator + joined(names, separator);
        return;
    }
    if (const std::optional<std::string> value = configured(list, environment))
        environment.values.emplace(variable, *value);
    if (environment.values.contains(variable)) return environment.append(variable, separator, joined(names, separator));

    // A comma would end the file's name, and a space a value in it. This parameter is where such a file's options go.
    const fs::path file = notes / "open-mpi.conf";
    if (file.string().find_first_of(",:\"$`\\") != std::string::npos ||
        joined(names, "").find_first_of(" \t\n") != std::string::npos)
        return environment.append(variable + "_internal", ";", joined(names, ";"));
    std::ofstream{file} << "-x " << joined(names, "\n-x ") << '\n';
    environment.append("OMPI_MCA_mca_base_envar_file_prefix", ",", file);
    // The option wins over the variable. Other programs have options of this name.
    std::string* tuned = value_of_option({"--tune", "-tune"});
    if (tuned != nullptr && is_mpirun(launch.command[0])) *tuned += "," + file.string();
}

// `list` is in the form of Slurm's --export.
std::string with_exports(const std::string& list, const Names& names) {
    if (strcasecmp(list.c_str(), "ALL") == 0) return list;
    return (strcasecmp(list.c_str(), "NONE") == 0 ? "" : list + ",") + joined(names, ",");
}

// Whether the word after this option of srun is its value. Those that can do without one take it only within the word.
bool is_followed_by_value(const std::string& option) {
    constexpr std::string_view letters = "EHlOQsuvXZ", optional_letters = "IkK";
    constexpr std::string_view words =
        " bcast compress contiguous disable-status exact exclusive external-launcher hold immediate kill-on-bad-exit"
        " label multi-prog nice no-allocate no-kill overcommit overlap oversubscribe preserve-env propagate pty quiet"
        " quit-on-interrupt reboot resv-ports send-libs spread-job test-only unbuffered use-min-nodes verbose x11 ";
    if (option.starts_with("--"))
        return option.find('=') == std::string::npos && words.find(" " + option.substr(2) + " ") == std::string::npos;
    const bool ends_in_other = option.find_first_not_of(letters, 1) == option.size() - 1;
    return ends_in_other && optional_letters.find(option.back()) == std::string::npos;
}

// srun passes everything on, unless it or the batch job was given a shorter list.
void forward_in_slurm(Launch& launch, const Names& names) {
    for (const char* variable : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
        if (const std::string list = launch.environment.get(variable); !list.empty())
            launch.environment.values[variable] = with_exports(list, names);
    }

    const std::string option = "--export";
    Names& words = launch.command;
    auto word = std::find_if(words.begin(), words.end(), is_srun);
    while (word != words.end() && ++word != words.end()) {
        if (*word == "--" || !word->starts_with('-')) {
            word = std::find(word, words.end(), ":");  // until there, the words are the program's
        } else if (word->starts_with(option + "=")) {
            *word = option + "=" + with_exports(word->substr(option.size() + 1), names);
        } else if (is_followed_by_value(*word) && ++word != words.end() && word[-1] == option) {
            *word = with_exports(*word, names);
        }
    }
}

}  // namespace

bool is_mpirun(const std::string& word) {
    const std::string name = fs::path{word}.filename();
    return name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "orterun";
}

bool is_srun(const std::string& word) { return fs::path{word}.filename() == "srun"; }

Environment Environment::current() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const std::size_t equals = text.find('=');
        if (equals != std::string_view::npos)
            environment.values.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return environment;
}

std::string Environment::get(const std::string& name) const {
    const auto found = values.find(name);
    return found != values.end() ? found->second : "";
}

void Environment::append(const std::string& name, const std::string& separator, const std::string& item) {
    std::string& value = values[name];
    value += (value.empty() ? "" : separator) + item;
}

void prepare(Launch& launch, const fs::path& library, const fs::path& folder, const fs::path& notes) {
    Environment& environment = launch.environment;
    // The writer trims the variable, and a folder's name may end in a space.
    environment.values["WEFT_FOLDER"] = folder.string().ends_with(' ') ? folder / "" : folder;
    // So that processes which the launcher does not start are of the same run as the ranks.
    std::random_device random;
    environment.values["WEFT_RUN"] = fmt::format("record-{:08x}{:08x}", random(), random());

    Names names = preload(environment, library);
    for (const auto& entry : environment.values) {
        if (entry.first.starts_with("WEFT_")) names.push_back(entry.first);
    }
    // MPICH's launcher passes everything on.
    forward_in_open_mpi(launch, names, notes);
    forward_in_slurm(launch, names);
}

std::optional<fs::path> find_program(const std::string& name) {
    const auto is_program = [](const fs::path& path) {
        std::error_code ignored;
        return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
    };
    if (name.find('/') != std::string::npos) return is_program(name) ? std::optional<fs::path>{name} : std::nullopt;
    const char* path = std::getenv("PATH");
    std::istringstream folders{path != nullptr ? path : ""};
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (is_program(fs::path{folder} / name)) return fs::path{folder} / name;
    }
    return std::nullopt;
}

}  // namespace weft::launcher
