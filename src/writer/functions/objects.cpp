#include "writer/functions/objects.hpp"

#include <weft/writer.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>

#include "writer/functions/choices.hpp"
#include "writer/functions/elf.hpp"

// An address, less the base of the object that holds it, is what addr2line takes.
WEFT_EVENT(object_loaded, "object_loaded", WEFT_STRING(path), WEFT_FIELD(hex64, base), WEFT_STRING(build_id))

namespace weft::functions {
namespace {

// It is never freed, and serves again if the same file is loaded to the same place.
struct Object {
    std::string loader_name, build_id;
    std::uintptr_t base = 0, begin = UINTPTR_MAX, end = 0;
    std::string path;
    std::map<std::uintptr_t, std::size_t> matches;  // by address, the last pattern for any of a function's symbols

    std::atomic<std::uint64_t> last_survey = 0;  // that found it
    std::atomic<bool> is_listed = false;
    std::atomic<Object*> next = nullptr;
};

// The loader's lock lets only one thread at a time add to the list.
std::atomic<Object*> first_object = nullptr;
std::atomic<std::uint64_t> started_surveys = 0, last_finished_survey = 0;

bool is_loaded(const Object& object) { return object.last_survey >= last_finished_survey; }

// The program has no name, and a library may have one that is relative to the working directory.
std::string path_for(const std::string& loader_name) {
    const bool is_relative = !loader_name.starts_with('/') && loader_name.find('/') != std::string::npos;
    if (!loader_name.empty() && !is_relative) return loader_name;
    const std::unique_ptr<char, void (*)(void*)> path{
        realpath(is_relative ? loader_name.c_str() : "/proc/self/exe", nullptr), std::free};
    return path ? path.get() : loader_name;
}

std::unique_ptr<Object> describe(const dl_phdr_info& loaded) {
    auto object = std::make_unique<Object>();
    object->loader_name = loaded.dlpi_name;
    object->build_id = build_id_of(loaded);
    object->base = loaded.dlpi_addr;
    for (const auto& segment : std::span{loaded.dlpi_phdr, loaded.dlpi_phnum}) {
        if (segment.p_type != PT_LOAD) continue;
        object->begin = std::min<std::uintptr_t>(object->begin, object->base + segment.p_vaddr);
        object->end = std::max<std::uintptr_t>(object->end, object->base + segment.p_vaddr + segment.p_memsz);
    }
    return object;
}

// All names are matched now, so that a function's first call, which may be in a signal handler, allocates nothing.
void match_functions(Object& object) {
    const Choices& choices = Choices::instance();
    if (!choices.has_patterns() || !object.path.starts_with('/')) return;
    visit_functions(object.path.c_str(), [&](const char* symbol, std::uintptr_t address) {
        const std::optional<std::size_t> match = choices.last_match(symbol);
        if (!match) return;
        std::size_t& last = object.matches[object.base + address];
        last = std::max(last, *match);
    });
}

void note(const dl_phdr_info& loaded, std::uint64_t survey) {
    std::unique_ptr<Object> found = describe(loaded);
    std::atomic<Object*>* link = &first_object;
    for (Object* known = nullptr; (known = *link) != nullptr; link = &known->next) {
        if (known->base != found->base || known->end != found->end || known->loader_name != found->loader_name ||
            known->build_id != found->build_id)
            continue;
        if (known->last_survey + 1 < survey) known->is_listed = false;
        known->last_survey = survey;
        return;
    }
    found->path = path_for(found->loader_name);
    match_functions(*found);
    found->last_survey = survey;
    *link = found.release();
}

const Object* object_at(std::uintptr_t address) {
    for (const Object* object = first_object; object != nullptr; object = object->next) {
        if (object->begin <= address && address < object->end && is_loaded(*object)) return object;
    }
    return nullptr;
}

}  // namespace

void survey_objects() noexcept {
    std::uint64_t survey = 0;
    const auto visit = [](dl_phdr_info* loaded, std::size_t /*size*/, void* data) {
        // Under the loader's lock, surveys get their numbers in the order in which they see the objects.
        std::uint64_t& number = *static_cast<std::uint64_t*>(data);
        if (number == 0) number = ++started_surveys;
        try {
            note(*loaded, number);
            return 0;
        } catch (const std::exception&) {
            return 1;
        }
    };
    if (dl_iterate_phdr(visit, &survey) != 0) return;
    for (std::uint64_t last = 0; last < survey && !last_finished_survey.compare_exchange_weak(last, survey);) continue;
}

// Two threads may both record an object, so that neither has an event of its functions before that.
void list_objects(weft_trace* trace) noexcept {
    for (Object* object = first_object; object != nullptr; object = object->next) {
        if (object->is_listed || !is_loaded(*object)) continue;
        WEFT_RECORD(object_loaded, weft_lasting_stream(trace), object->path.c_str(), object->base,
                    object->build_id.c_str());
        object->is_listed = true;
    }
}

void forget_listing() noexcept {
    for (Object* object = first_object; object != nullptr; object = object->next) object->is_listed = false;
}

Identity identify(std::uintptr_t function, weft_trace* trace) noexcept {
    if (object_at(function) == nullptr) survey_objects();
    const Object* object = object_at(function);
    std::optional<std::size_t> match;
    if (object != nullptr) {
        if (!object->is_listed) list_objects(trace);
        if (const auto found = object->matches.find(function); found != object->matches.end()) match = found->second;
    }
    return {object, Choices::instance().includes(match)};
}

}  // namespace weft::functions
