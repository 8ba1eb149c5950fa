#include "writer/folder/shared_metadata.hpp"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <deque>
#include <thread>

#include "schema/limits.hpp"
#include "schema/uuid.hpp"
#include "spool/stream_file.hpp"
#include "writer/classes.hpp"
#include "writer/folder/files.hpp"
#include "writer/messages.hpp"

namespace weft::writer {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using spool::page_bytes;

constexpr const char* appended_text = "addition";

// A text is replaced while that costs little: while it is this small, or at most so many times what is added.
constexpr std::size_t small_text_bytes = 16 << 10, cheap_copy_factor = 16;

// NFS clients may show an old file for up to a minute.
constexpr auto remote_patience = 70s;

// On a shared file system, the winner of a step gets this long to carry it out before the others do.
constexpr auto winners_time = 1s;

// On a network file system, what another host is appending just now can read as zeros.
std::string read_whole_pages(const SharedFolder& folder, std::size_t offset) {
    for (const Clock::time_point start = Clock::now();; std::this_thread::sleep_for(1ms)) {
        std::string text = folder.read_metadata(offset);
        if (text.find('\0') == std::string::npos) return text;
        if (!folder.is_remote() || Clock::now() > start + remote_patience) folder.refuse("the metadata is damaged");
    }
}

}  // namespace

// The classes that the file lacks, in the order in which they are added.
struct SharedMetadata::Missing {
    struct Class {
        std::size_t index;  // among those that are being declared
        std::string key;
    };
    std::deque<Class> classes;
    std::size_t bytes = 0;

    void drop_first() {
        bytes -= classes.front().key.size();
        classes.pop_front();
    }
};

SharedMetadata::SharedMetadata(const SharedFolder& folder, CtfVersion version)
    : folder_{folder}, version_{version}, text_{version} {
    read_on();
}

void SharedMetadata::read_on() {
    if (const std::size_t from = text_.last_class_offset(); from != 0) {
        const std::string rest = read_whole_pages(folder_, from);
        const std::string_view known = std::string_view{text_.text()}.substr(from);
        if (rest.starts_with(known)) return text_.extend(std::string_view{rest}.substr(known.size()));
    }
    forget();
    const std::string whole = read_whole_pages(folder_, 0);
    if (whole.find(format_uuid(folder_.uuid())) == std::string::npos)
        folder_.refuse("the metadata does not belong with the folder .weft");
    text_.extend(whole);
}

SharedMetadata::Declared SharedMetadata::declare(std::span<const EventClass* const> classes,
                                                 std::span<const EnvironmentEntry> entries) {
    if (text_.text().empty()) {
        folder_.check_presence();
        read_on();
    }
    Declared declared;
    declared.ids.resize(classes.size());
    Missing missing;
    for (std::size_t i = 0; i < classes.size(); ++i) {
        std::string key = text_.key_of(*classes[i]);
        if ((declared.ids[i] = text_.find(key))) continue;
        missing.bytes += key.size();
        missing.classes.push_back({i, std::move(key)});
    }

    for (Clock::time_point last_progress = Clock::now();;) {
        std::string new_entries;
        for (const EnvironmentEntry& entry : entries) {
            const MetadataText::Match match = text_.find(entry);
            if (match == MetadataText::Match::other_value) return {.conflict = &entry};
            if (match == MetadataText::Match::absent) new_entries += text_.print(entry);
        }
        if (!new_entries.empty() && !(text_.cost() + MetadataCost::of(new_entries, version_)).is_readable())
            fail_at(folder_.path(), "the metadata has no room for more environment entries", EOVERFLOW);
        for (; !missing.classes.empty(); missing.drop_first()) {
            const auto& [index, key] = missing.classes.front();
            declared.ids[index] = text_.find(key);
            if (!declared.ids[index] && has_room(text_.cost(), text_.class_count(), key)) break;
        }
        if (new_entries.empty() && missing.classes.empty()) return declared;

        const std::size_t size = text_.text().size();
        take_step(new_entries, missing, !folder_.is_remote() || Clock::now() > last_progress + winners_time);
        read_on();
        if (text_.text().size() > size) {
            last_progress = Clock::now();
        } else if (folder_.is_remote() && Clock::now() < last_progress + remote_patience) {
            std::this_thread::sleep_for(std::clamp<Clock::duration>((Clock::now() - last_progress) / 4, 1ms, 100ms));
        } else {
            folder_.refuse("the metadata was changed by something else");
        }
    }
}

// With a page to spare for the blanks that may come before the class.
bool SharedMetadata::has_room(const MetadataCost& taken, std::size_t id, const std::string& key) const {
    constexpr MetadataCost blanks{.bytes = page_bytes, .items = page_bytes / limits::name_bytes_per_item + 1};
    return id < max_classes && (taken + blanks + MetadataCost::of(text_.print(id, key), version_)).is_readable();
}

// As many of the missing classes, from the first, as fit into `most_bytes`.
std::string SharedMetadata::print(const Missing& missing, MetadataCost taken, std::size_t most_bytes) const {
    std::string printed;
    std::size_t id = text_.class_count();
    for (const auto& [index, key] : missing.classes) {
        if (text_.find(key)) continue;
        const std::string next = text_.print(id, key);
        if (printed.size() + next.size() > most_bytes || !has_room(taken, id++, key)) break;
        taken = taken + MetadataCost::of(next, version_);
        printed += next;
    }
    return printed;
}

SharedFolder::Files SharedMetadata::propose(const std::string& new_entries, const Missing& missing) const {
    const std::string& text = text_.text();
    const bool appends = new_entries.empty() && text.size() > small_text_bytes &&
                         text.size() > cheap_copy_factor * missing.bytes &&
                         text_.print(max_classes, missing.classes.front().key).size() <= page_bytes;
    if (appends) {
        // Neither a kill nor a full disk cuts a write within one page. A class that would cross into the next starts
        // there.
        const std::size_t room = page_bytes - text.size() % page_bytes;
        const std::string printed = print(missing, text_.cost(), room);
        return {{appended_text, printed.empty() ? std::string(room, ' ') : printed}};
    }
    std::string whole = text + print(missing, text_.cost() + MetadataCost::of(new_entries, version_), SIZE_MAX);
    whole.insert(text_.environment_offset(), new_entries);
    return {{SharedFolder::proposed_text, std::move(whole)}, {"claimed", ""}};
}

// Texts only grow, so a size names one. Only a process that has seen a text published can propose the next.
void SharedMetadata::take_step(const std::string& new_entries, const Missing& missing, bool may_help) {
    const std::size_t size = text_.text().size();
    const auto [step, has_won] = folder_.agree("after-" + std::to_string(size), [&] {
        folder_.check_presence();
        return propose(new_entries, missing);
    });
    if (!has_won && !may_help) return;

    // An appending step is removed once it is done, and a slow process can then win it again. So what a step says
    // counts only if the file still has that size after the step was read.
    if (const std::optional<std::string> addition = read_file(step / appended_text)) {
        folder_.append_to_metadata(size, *addition);
        unlink((step / appended_text).c_str());
        rmdir(step.c_str());
    } else if (folder_.metadata_size() == size) {
        folder_.publish(step);
    } else if (has_won) {
        unlink((step / SharedFolder::proposed_text).c_str());
    }
}

}  // namespace weft::writer
