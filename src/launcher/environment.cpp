#include "launcher/environment.hpp"

#include <unistd.h>

#include <string_view>

namespace weft::launcher {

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

}  // namespace weft::launcher
