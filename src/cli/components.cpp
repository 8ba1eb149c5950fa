#include "components.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <map>

namespace weft::cli {
namespace {

using Setters = std::map<std::string, std::function<void(const std::string&)>>;

Setters::mapped_type flag(bool& value) {
    return [&value](const std::string& text) {
        const std::string word = CLI::detail::to_lower(text);
        value = word == "yes" || word == "true";
        if (!value && word != "no" && word != "false")
            throw std::invalid_argument{fmt::format("in --params, `{}` must be yes or no", text)};
    };
}

Setters parameters_of_text(Arguments& arguments) {
    output::OutputOptions& output = arguments.output;
    return {{"no-delta", flag(output.text.no_delta)},
            {"clock-cycles", flag(output.text.clock_cycles)},
            {"clock-seconds", flag(output.text.clock_seconds)},
            {"clock-date", flag(output.text.clock_date)},
            {"clock-gmt", flag(arguments.selection.utc)},
            {"path", [&](const std::string& path) { output.path = path; }},
            {"color", [&](const std::string& when) {
                 if (when != "auto") output.color = when == "always";
             }}};
}

}  // namespace

void use_component(const std::string& component, const std::vector<std::string>& parameters, Arguments& arguments) {
    std::string name = component.substr(component.find(':') + 1);
    Setters setters;
    if (name == "sink.text.pretty") {
        setters = parameters_of_text(arguments);
    } else if (name == "sink.utils.counter") {
        arguments.command = Arguments::Command::count;
        // Babeltrace prints the counts so far at each step. Only the last ones are printed here.
        setters = {{"step", [](const std::string& /*count*/) {}}, {"hide-zero", flag(arguments.hides_zero_counts)}};
    } else if (name == "sink.utils.dummy") {
        arguments.command = Arguments::Command::decode;
    } else {
        throw std::invalid_argument{
            fmt::format("Babeltrace's component `{}` is not supported; sink.text.pretty, "
                        "sink.utils.counter and sink.utils.dummy are",
                        name)};
    }
    for (const std::string& list : parameters) {
        for (const std::string& parameter : reader::split_at_commas(list)) {
            const std::size_t equals = parameter.find('=');
            const std::string key = CLI::detail::trim_copy(parameter.substr(0, equals));
            std::string value = CLI::detail::trim_copy(parameter.substr(equals + 1));
            const auto setter = setters.find(key);
            if (setter == setters.end() || equals == std::string::npos)
                throw std::invalid_argument{fmt::format("the parameter `{}` of {} is not supported", parameter, name)};
            setter->second(CLI::detail::remove_quotes(value));
        }
    }
}

}  // namespace weft::cli
