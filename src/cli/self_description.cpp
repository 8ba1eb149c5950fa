#include "self_description.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

namespace weft::cli {
namespace {

std::string roff(std::string_view text) {
    std::string escaped = "\\&";  // so that no line starts with a dot
    for (const char c : text) {
        escaped += c == '-'    ? "\\-"
                   : c == '\\' ? "\\e"
                   : c == '\'' ? "\\(aq"
                   : c == '`'  ? "\\(ga"
                   : c == '~'  ? "\\(ti"
                   : c == '\n' ? "\n.br\n\\&"
                               : std::string{c};
    }
    return escaped;
}

std::string entry_for(const CLI::Option& option) {
    const std::string value = option.get_items_expected_max() == 0 ? "" : option.get_type_name();
    return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.get_name(option.get_positional(), true)),
                       roff(value), roff(option.get_description()));
}

// Options that are in a group are listed once, after all commands.
class ManPage {
public:
    void add_commands(CLI::App& parent, const std::string& prefix) {
        for (CLI::App* command : parent.get_subcommands({})) {
            const std::string name = prefix + ' ' + command->get_name();
            commands_ += fmt::format(".SS {}\n{}.\n", roff(name), roff(command->get_description()));
            std::vector<std::string> groups;
            for (const CLI::Option* option : command->get_options()) {
                const std::string& group = option->get_group();
                if (group.empty() || option == command->get_help_ptr()) continue;
                if (group == "Options") {
                    commands_ += entry_for(*option);
                    continue;
                }
                if (std::ranges::count(groups, group) == 0) groups.push_back(group);
                if (std::string& entries = groups_[group]; entries.find(entry_for(*option)) == std::string::npos)
                    entries += entry_for(*option);
            }
            if (!groups.empty())
                commands_ += fmt::format(".PP\nAlso the options below: {}.\n", fmt::join(groups, "; "));
            commands_ += fmt::format(".PP\n{}\n", roff(command->get_footer()));
            add_commands(*command, name);
        }
    }

    std::string text() const {
        std::string all = ".SH COMMANDS\n" + commands_ + ".SH OPTIONS\n";
        for (const auto& [group, entries] : groups_) all += fmt::format(".SS {}\n{}", roff(group), entries);
        return all;
    }

private:
    std::string commands_;
    std::map<std::string, std::string> groups_;
};

// A validator's name is the words that it takes.
std::vector<std::string> values_of(CLI::Option& option) {
    try {
        return CLI::detail::split(option.get_validator(0)->get_name(), ' ');
    } catch (const CLI::OptionNotFound&) {
        return {};
    }
}

std::vector<std::string> candidates(CLI::App& app, std::span<const std::string> before, const std::string& word) {
    CLI::App* command = &app;
    for (const std::string& earlier : before) {
        if (earlier == "--") return {};
        for (CLI::App* inner : command->get_subcommands({})) {
            if (inner->get_name() == earlier) command = inner;
        }
    }
    const bool implies_print = command == &app && !before.empty();
    if (implies_print) command = app.get_subcommand("print");

    const bool follows_option = !before.empty() && before.back().starts_with('-');
    CLI::Option* const open = follows_option ? command->get_option_no_throw(before.back()) : nullptr;
    if (open != nullptr && open->get_items_expected_max() != 0) return values_of(*open);

    std::vector<std::string> found;
    for (const CLI::App* inner : command->get_subcommands({})) found.push_back(inner->get_name());
    for (const CLI::Option* option : command->get_options()) {
        if (!word.starts_with('-') || option->get_group().empty()) continue;
        for (const std::string& name : option->get_lnames()) found.push_back("--" + name);
    }
    return found;
}

}  // namespace

std::string man_page(CLI::App& app) {
    ManPage page;
    page.add_commands(app, "weft");
    return fmt::format(".TH WEFT 1 \"\" \"Weft " WEFT_VERSION
                       "\"\n.SH NAME\nweft \\- {}\n"
                       ".SH SYNOPSIS\n\\fBweft\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...] \\fITRACE\\fR...\n"
                       ".SH DESCRIPTION\n{}\n{}"
                       ".SH SEE ALSO\nThe manual, in \\fIshare/doc/weft\\fR under the same prefix as this page.\n",
                       app.get_description(), roff(app.get_footer()), page.text());
}

std::string completions(CLI::App& app, std::span<const std::string> words) {
    if (words.empty()) return {};
    std::string lines;
    for (const std::string& candidate : candidates(app, words.first(words.size() - 1), words.back())) {
        if (!candidate.empty() && candidate.starts_with(words.back())) lines += candidate + '\n';
    }
    return lines;
}

}  // namespace weft::cli
