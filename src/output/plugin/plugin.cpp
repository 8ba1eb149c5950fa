#include "output/plugin/plugin.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "output/plugin/plugin_schema.hpp"

namespace weft::output {
namespace {

class PluginFormat final : public Format {
public:
    PluginFormat(const weft_plugin& plugin, std::string path, std::vector<std::string> options, Destination* file,
                 Folder* folder)
        : plugin_(plugin), path_(std::move(path)), options_(std::move(options)) {
        for (const std::string& option : options_) option_list_.push_back(option.c_str());
        option_list_.push_back(nullptr);
        run_.options = option_list_.data();
        if (folder != nullptr) run_.folder = folder->staged().c_str();
        if (file != nullptr && (run_.out = fdopen(dup(file->descriptor()), "w")) == nullptr) fail_to_write();
    }

    ~PluginFormat() override {
        if (is_running_ && plugin_.finish != nullptr) plugin_.finish(&run_);
        if (run_.out != nullptr) std::fclose(run_.out);
    }

    void start(const Reader& reader) override {
        const bool has_grown = schema_.extend(reader, run_);
        if (is_running_)
            return check(has_grown && plugin_.grow != nullptr ? plugin_.grow(&run_) : 0, "as the trace grew");
        if (plugin_.start != nullptr) check(plugin_.start(&run_), "at its start");
        is_running_ = true;
    }

    void write(const EventView& event) override {
        const weft_plugin_event described = schema_.describe(event);
        const int status = plugin_.write(&run_, &described);
        if (run_.out != nullptr && ferror_unlocked(run_.out) != 0) fail_to_write();
        if (status != 0) check(status, fmt::format("at {}: byte {}", event.file(), event.offset_bytes()));
    }

    void end_round() override {
        if (run_.out != nullptr && std::fflush(run_.out) != 0) fail_to_write();
    }

    void finish() override {
        if (std::exchange(is_running_, false) && plugin_.finish != nullptr)
            check(plugin_.finish(&run_), "at its finish");
        if (run_.out != nullptr && (std::ferror(run_.out) != 0 || std::fclose(std::exchange(run_.out, nullptr)) != 0))
            fail_to_write();
    }

private:
    void check(int status, std::string_view place) const {
        if (status == 0) return;
        const std::string_view cause{run_.error, strnlen(run_.error, sizeof run_.error)};
        throw std::runtime_error{
            fmt::format("{} failed {}: {}", path_, place, cause.empty() ? fmt::format("status {}", status) : cause)};
    }

    [[noreturn]] static void fail_to_write() {
        throw std::system_error{errno, std::generic_category(), "cannot write the output"};
    }

    const weft_plugin& plugin_;
    std::string path_;
    std::vector<std::string> options_;
    std::vector<const char*> option_list_;
    weft_plugin_run run_{};
    PluginSchema schema_;
    bool is_running_ = false;
};

}  // namespace

bool names_plugin(std::string_view format) {
    return format.find('/') != std::string_view::npos || format.ends_with(".so");
}

const weft_plugin& load_plugin(const std::string& path) {
    // With a slash, the dynamic linker searches nowhere else.
    void* object = dlopen((path.find('/') == std::string::npos ? "./" + path : path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (object == nullptr) throw std::invalid_argument{fmt::format("cannot load the plugin: {}", dlerror())};
    const auto entry = reinterpret_cast<decltype(&weft_plugin_entry)>(dlsym(object, "weft_plugin_entry"));
    if (entry == nullptr) throw std::invalid_argument{path + " is no plugin: it does not export `weft_plugin_entry`"};
    const weft_plugin* plugin = entry();
    if (plugin != nullptr && (plugin->version == 0 || plugin->version > WEFT_PLUGIN_VERSION)) {
        throw std::invalid_argument{
            fmt::format("{} is for version {} of the plugin interface, and this Weft has version {}", path,
                        plugin->version, WEFT_PLUGIN_VERSION)};
    }
    if (plugin == nullptr || plugin->write == nullptr) throw std::invalid_argument{path + " gives no `write` function"};
    return *plugin;
}

std::unique_ptr<Format> make_plugin_format(const weft_plugin& plugin, std::string path,
                                           std::vector<std::string> options, Destination* file, Folder* folder) {
    return std::make_unique<PluginFormat>(plugin, std::move(path), std::move(options), file, folder);
}

}  // namespace weft::output
