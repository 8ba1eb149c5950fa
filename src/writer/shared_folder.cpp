#include "writer/shared_folder.hpp"

#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <sstream>
#include <thread>
#include <utility>

#include "schema/spelling.hpp"
#include "schema/uuid.hpp"
#include "writer/classes.hpp"
#include "writer/files.hpp"
#include "writer/messages.hpp"

namespace weft::writer {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* first_entry = "trace";
// Not "metadata": Babeltrace 1.5 looks for traces in hidden folders too.
constexpr const char* proposed_text = "proposal";
constexpr const char* choose_another = "; choose another folder, or remove this one";

// NFS clients may show an old file for up to a minute.
constexpr auto remote_patience = 70s;

bool is_present(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

// Readers take every visible file for a stream.
std::optional<std::string> any_visible_name(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
        std::string name = entry->path().filename();
        if (!name.starts_with('.')) return name;
    }
    if (error) fail_at(folder, "cannot list", error.value());
    return std::nullopt;
}

// One line for each thing to agree on, worded to stand in a message.
std::string describe(const Layout& layout) {
    constexpr std::array clocks = {"monotonic", "cycle_counter", "caller"};
    std::ostringstream text;
    text << "the format of Weft " << WEFT_VERSION_MAJOR << '.' << WEFT_VERSION_MINOR << '\n'
         << (layout.run.empty() ? "a run without a name" : "the run " + tsdl_string(layout.run)) << '\n'
         << (std::endian::native == std::endian::little ? "little" : "big") << "-endian numbers\n"
         << (layout.version == CtfVersion::ctf2 ? "CTF 2" : "CTF 1.8") << '\n'
         << "the clock `" << clocks.at(layout.clock) << "`\n"
         << (layout.has_thread_id ? "" : "no ") << "thread ids\n"
         << (layout.has_order ? "a" : "no") << " recorded order\n"
         << "the packet context {";
    for (const Member& member : layout.packet_context) {
        text << (member.type.kind == FieldKind::string ? " string " : " integer ") << tsdl_string(member.name);
    }
    text << " }\n";
    return text.str();
}

SharedFolder::Files first_files(const Settings& settings) {
    const Uuid uuid = random_uuid();
    const Schema schema = trace_schema(uuid, settings.layout, settings.environment);
    return {{"layout", format_uuid(uuid) + "\n" + describe(settings.layout)},
            {format_uuid(uuid), ""},
            {proposed_text, printer_for(schema.version).schema(schema)}};
}

}  // namespace

SharedFolder::SharedFolder(const Settings& settings) : version_{settings.layout.version} {
    std::error_code error;
    fs::create_directories(settings.folder, error);
    if (!error) path_ = fs::canonical(settings.folder, error);
    if (error) fail_at(settings.folder, "cannot use this as a trace's folder", error.value());

    is_remote_ = is_on_remote_file_system(path_);

    const fs::path first = path_ / ".weft" / first_entry;
    if (!is_present(first)) {
        // Whatever another process has put there meanwhile came after the first entry, so look for that again.
        const std::optional<std::string> stranger = any_visible_name(path_);
        if (stranger && !is_present(first)) {
            throw Failure{EEXIST, settings.folder + ": holds " + tsdl_string(*stranger) +
                                      ", and is no trace that Weft is writing" + choose_another};
        }
        make_folder(path_ / ".weft");
        agree(first_entry, [&] { return first_files(settings); });
    }
    publish(first);
    metadata_ = read_metadata();
    check_layout(settings.layout, settings.folder);
}

void SharedFolder::check_layout(const Layout& layout, const std::string& name) {
    std::istringstream theirs{read_file(path_ / ".weft" / first_entry / "layout").value_or("")};
    std::istringstream ours{describe(layout)};
    std::string their_line;
    std::getline(theirs, their_line);
    const std::optional<Uuid> uuid = parse_uuid(their_line);
    if (!uuid || metadata_->text().find(their_line) == std::string::npos) {
        throw Failure{EEXIST, name + ": the metadata does not belong with the folder .weft" + choose_another};
    }
    uuid_ = *uuid;
    for (std::string our_line; std::getline(ours, our_line);) {
        if (std::getline(theirs, their_line) && their_line == our_line) continue;
        std::ostringstream message;
        message << name << ": holds a trace with " << their_line << ", but this process has " << our_line
                << choose_another;
        throw Failure{EEXIST, message.str()};
    }
}

std::string SharedFolder::marker() const { return fs::path{".weft"} / first_entry / format_uuid(uuid_); }

// Renaming a folder fails if the target is a folder with a file in it, so one proposal wins, and it appears whole.
fs::path SharedFolder::agree(const std::string& name, const std::function<Files()>& propose) const {
    fs::path entry = path_ / ".weft" / name;
    if (is_present(entry)) return entry;

    const Files files = propose();
    const fs::path staged = path_ / ".weft" / ("staged-" + format_uuid(random_uuid()));
    std::error_code ignored;
    try {
        make_folder(staged);
        for (const auto& [file, content] : files) write_new_file(staged / file, content);
        if (rename(staged.c_str(), entry.c_str()) == 0) return entry;
        const int error = errno;
        if (!is_present(entry)) fail_at(entry, "cannot create", error);
    } catch (const Failure&) {
        fs::remove_all(staged, ignored);
        throw;
    }
    fs::remove_all(staged, ignored);
    return entry;
}

// Anyone may do this for the winner. It works only once, so a process that stalls cannot put old text over new.
void SharedFolder::publish(const fs::path& entry) const {
    const fs::path target = path_ / "metadata";
    const fs::path source = entry / proposed_text;
    if (!is_present(source) || rename(source.c_str(), target.c_str()) == 0 || errno == ENOENT) return;
    fail_at(target, "cannot replace", errno);
}

MetadataText SharedFolder::read_metadata() const {
    std::optional<std::string> text = read_file(path_ / "metadata");
    if (!text) throw Failure{EEXIST, path_.string() + ": holds what is left of a trace, in .weft" + choose_another};
    return {version_, std::move(*text)};
}

void SharedFolder::extend_metadata(const std::function<void(MetadataText&)>& amend) {
    auto last_progress = std::chrono::steady_clock::now();
    std::size_t size = 0;
    // The copy is put back only while it is a text that has been published.
    for (std::optional<MetadataText> text = std::exchange(metadata_, std::nullopt);; text.reset()) {
        if (!text && !is_present(path_ / marker())) fail_at(path_, "the trace is gone", ENOENT);
        if (!text) text = read_metadata();
        if (text->text().size() > size) {
            last_progress = std::chrono::steady_clock::now();
        } else if (is_remote_ && std::chrono::steady_clock::now() < last_progress + remote_patience) {
            std::this_thread::sleep_for(20ms);
        } else {
            throw Failure{EEXIST, path_.string() + ": the metadata was changed by something else" + choose_another};
        }
        size = text->text().size();
        amend(*text);
        if (text->text().size() == size) {
            metadata_ = std::move(text);
            return;
        }
        // Texts only grow, so a size names one. Only a process that has seen a text published can propose the next.
        publish(agree("after-" + std::to_string(size), [&] {
            if (!is_present(path_ / marker())) fail_at(path_, "the trace is gone", ENOENT);
            return Files{{proposed_text, text->text()}, {"claimed", ""}};
        }));
    }
}

}  // namespace weft::writer
