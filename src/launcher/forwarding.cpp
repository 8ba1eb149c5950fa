#include "launcher/forwarding.hpp"

#include <strings.h>
#include <installation.hpp>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>
#include <sstream>

namespace weft::launcher {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Options = std::initializer_list<std::string_view>;

bool is_among(const std::string& word, Options options) { return std::ranges::find(options, word) != options.end(); }

Words split(const std::string& list, char separator) {
    Words items;
    std::istringstream text{list};
    for (std::string item; std::getline(text, item, separator);) items.push_back(item);
    return items;
}

std::string joined(const Words& items, const std::string& separator) {
    std::string list;
    for (const std::string& item : items) list += (&item == items.data() ? "" : separator) + item;
    return list;
}

// Of an item NAME or NAME=VALUE.
std::string variable_of(const std::string& item) { return item.substr(0, item.find('=')); }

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

class Forwarder {
public:
    Forwarder(Launch& launch, const Launcher& launcher)
        : words_{launch.command}, environment_{launch.environment}, launcher_{launcher} {
        const bool is_searched_for = launcher.library.find('/') == std::string::npos;
        for (const auto& [name, value] : environment_.values) {
            if (name.starts_with("WEFT_") || !mpi::needed_in(name, launcher.library).empty() ||
                (is_searched_for && name == "LD_LIBRARY_PATH"))
                names_.push_back(name);
        }
    }

    void forward() {
        mend_options(words_);
        for (std::string* files : values_of({"--tune", "-tune", "--app", "-app", "-configfile"})) mend_files(*files);
        if (launcher_.kind != Launcher::Kind::other) forward_in_open_mpi();
        forward_in_hydra();
        forward_in_slurm();
    }

private:
    std::vector<std::string*> values_of(Options options) const {
        std::vector<std::string*> values;
        for (std::size_t i = 1; i < words_.size(); ++i) {
            if (is_among(words_[i - 1], options)) values.push_back(&words_[i]);
        }
        return values;
    }

    // Where the user gives the ranks a value of a variable that Weft needs an item in, they get both.
    std::string mended_value(const std::string& name, std::string value) const {
        const std::string item{mpi::needed_in(name, launcher_.library)};
        const std::size_t start = value.starts_with('"') || value.starts_with('\'') ? 1 : 0;
        if (item.empty() || mpi::lists(value.substr(start), item)) return value;
        return value.insert(start, value.empty() ? item : item + ":");
    }

    std::string mended(const std::string& item) const {
        const std::string name = variable_of(item);
        return name == item ? item : name + "=" + mended_value(name, item.substr(name.size() + 1));
    }

    // The options of Open MPI, Hydra, PALS, Flux, aprun and jsrun that set one variable.
    void mend_options(Words& words) const {
        constexpr std::string_view joined_option = "--env=";
        for (std::size_t i = 0; i < words.size(); ++i) {
            std::string& word = words[i];
            if (word.starts_with(joined_option)) {
                word.replace(joined_option.size(), word.npos, mended(word.substr(joined_option.size())));
            } else if (i >= 1 &&
                       is_among(words[i - 1], {"-x", "--x", "-env", "--env", "-genv", "--genv", "-e", "-E"})) {
                word = mended(word);
            } else if (i >= 2 && is_among(words[i - 2], {"-env", "-genv", "--genv"})) {
                word = mended_value(words[i - 1], word);
            }
        }
    }

    // Empty if no launcher would take the path: a comma would end it, and Open MPI passes it through a shell.
    fs::path file_in_notes() const {
        const fs::path file = launcher_.notes / ("options-" + std::to_string(std::random_device{}()));
        return file.string().find_first_of(",:\"$`\\") == std::string::npos ? file : "";
    }

    // Those files of options that need mending are replaced by copies.
    void mend_files(std::string& list) const {
        Words paths = split(list, ',');
        for (std::string& path : paths) {
            std::error_code ignored;
            if (!fs::is_regular_file(path, ignored)) continue;  // reading a pipe would empty it
            std::string text;
            bool has_changed = false;
            std::ifstream file{path};
            for (std::string line; std::getline(file, line); text += line + '\n') {
                std::istringstream words_of_line{line};
                const Words given(std::istream_iterator<std::string>{words_of_line}, {});
                Words words = given;
                mend_options(words);
                if (words != given) line = joined(words, " ");
                has_changed = has_changed || words != given;
            }
            if (!has_changed) continue;
            if (const fs::path copy = file_in_notes(); std::ofstream{copy} << text << std::flush) path = copy;
        }
        list = joined(paths, ",");
    }

    // The user's list of items NAME and NAME=VALUE, with those of `ours` that it does not name.
    std::string merged(const std::string& list, char separator, const Words& ours) const {
        Words items = split(list, separator);
        for (std::string& item : items) item = mended(item);
        for (const std::string& item : ours) {
            if (std::ranges::find(items, variable_of(item), variable_of) == items.end()) items.push_back(item);
        }
        return joined(items, {separator});
    }

    // The value of an Open MPI parameter in the environment, or else in the user's or the installation's file.
    std::optional<std::string> parameter(const std::string& wanted) const {
        if (environment_.values.contains("OMPI_MCA_" + wanted)) return environment_.get("OMPI_MCA_" + wanted);
        const fs::path settings = launcher_.prefix == "/usr" ? "/etc/openmpi" : launcher_.prefix / "etc";
        for (const fs::path& path :
             {fs::path{environment_.get("HOME")} / ".openmpi/mca-params.conf", settings / "openmpi-mca-params.conf"}) {
            std::ifstream file{path};
            for (std::string line; std::getline(file, line);) {
                std::istringstream name_part{variable_of(line)}, value_part{line.substr(line.find('=') + 1)};
                std::string name, value;
                if (name_part >> name && name == wanted && std::getline(value_part >> std::ws, value)) return value;
            }
        }
        return std::nullopt;
    }

    // Open MPI loses a variable that it is given by name if the value has an equals sign, as a folder `n=8` has.
    Words with_awkward_values(char separator) const {
        Words items = names_;
        for (std::string& item : items) {
            const std::string value = environment_.get(item);
            if (value.find('=') != value.npos && value.find_first_of(std::string{separator, ';'}) == value.npos)
                item += "=" + value;
        }
        return items;
    }

    // Open MPI passes on only what it is told to: by a list, or by options -x. ORTE refuses a job that has both, so
    // there the list is used only by who has one already.
    void forward_in_open_mpi() {
        const std::string list = "mca_base_env_list";
        const bool is_orte = launcher_.kind == Launcher::Kind::orte;
        const char separator = is_orte ? (parameter(list + "_delimiter").value_or("") + ";")[0] : ';';
        const Words ours = with_awkward_values(separator);
        if (const std::vector<std::string*> given = values_of({list}); !given.empty()) {
            *given[0] = merged(*given[0], separator, ours);
        } else if (const std::optional<std::string> configured = parameter(list); configured || !is_orte) {
            environment_.values["OMPI_MCA_" + list] = merged(configured.value_or(""), separator, ours);
        } else {
            give_options_to_orte(ours);
        }
    }

    // Through a file, since the command cannot grow. Of several files, the first that names a variable wins.
    void give_options_to_orte(const Words& items) {
        const std::string files = "OMPI_MCA_mca_base_envar_file_prefix";
        const fs::path file = file_in_notes();
        // A space would end a value in the file.
        const bool fits_file = joined(items, "").find_first_of(" \t\n") == std::string::npos;
        if (!fits_file || !(std::ofstream{file} << "-x " << joined(items, "\n-x ") << std::endl)) {
            // This is where the options of such a file go.
            std::string& read_options = environment_.values["OMPI_MCA_mca_base_env_list_internal"];
            read_options = merged(read_options, ';', items);
            return;
        }
        mend_files(environment_.values[files]);
        environment_.append(files, ",", file);
        // The option wins over the variable.
        if (const std::vector<std::string*> tuned = values_of({"--tune", "-tune"}); !tuned.empty())
            *tuned[0] += "," + file.string();
    }

    // MPICH's launcher passes everything on, unless it is given a list.
    void forward_in_hydra() {
        for (std::string* list : values_of({"-genvlist", "-envlist"})) *list = merged(*list, ',', names_);
        for (const std::string& word : words_) {
            if (!is_among(word, {"-genvnone", "-envnone"})) continue;
            std::ofstream{launcher_.notes / (std::string{mpi::note::hint} + word)}
                << "the launcher's option " << word << " keeps Weft's variables from other hosts; give a list instead";
        }
    }

    // `list` is in the form of Slurm's --export.
    std::string with_exports(const std::string& list) {
        const Words items = split(list, ',');
        const auto is_first = [&](const char* word) {
            return !items.empty() && strcasecmp(items[0].c_str(), word) == 0;
        };
        if (!is_first("ALL")) return merged(is_first("NONE") ? "" : list, ',', names_);
        // With ALL, the environment wins over the list. A variable that only Weft has set must not.
        for (const std::string& item : items) {
            const std::string name{mpi::name_in(item)};
            const std::string_view needed = mpi::needed_in(name, launcher_.library);
            if (!needed.empty() && environment_.get(name) == needed) environment_.values.erase(name);
        }
        return merged(list, ',', {});
    }

    // srun passes everything on, unless it or the batch job was given a shorter list.
    void forward_in_slurm() {
        auto word = std::ranges::find(words_, "srun", mpi::last_part);
        if (word == words_.end()) return;
        for (const char* variable : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
            if (const std::string list = environment_.get(variable); !list.empty())
                environment_.values[variable] = with_exports(list);
        }

        const std::string option = "--export";
        while (word != words_.end() && ++word != words_.end()) {
            if (*word == "--" || !word->starts_with('-')) {
                word = std::find(word, words_.end(), ":");  // until there, the words are the program's
            } else if (word->starts_with(option + "=")) {
                *word = option + "=" + with_exports(word->substr(option.size() + 1));
            } else if (is_followed_by_value(*word) && ++word != words_.end() && word[-1] == option) {
                *word = with_exports(*word);
            }
        }
    }

    Words& words_;
    Environment& environment_;
    const Launcher& launcher_;
    Words names_;  // of the variables that the ranks need
};

}  // namespace

void forward_to_ranks(Launch& launch, const Launcher& launcher) { Forwarder{launch, launcher}.forward(); }

}  // namespace weft::launcher
