#include "writer/registry.hpp"

#include <cerrno>
#include <cstring>
#include <span>

#include "schema/printer.hpp"
#include "schema/spelling.hpp"
#include "writer/classes.hpp"
#include "writer/messages.hpp"

namespace weft::writer {

template <class T>
T* Registry::copy(const T* items, std::size_t count) {
    T* result = std::pmr::polymorphic_allocator<T>{&memory_}.allocate(count);
    std::uninitialized_copy_n(items, count, result);
    return result;
}

const char* Registry::copy(const char* text) { return copy(text, std::strlen(text) + 1); }

// Labels are left out: the copy is there to encode values by.
weft_type Registry::copy(const weft_type& type) {
    weft_type result{.kind = type.kind, .length = type.length};
    if (type.kind == WEFT_KIND_ARRAY || type.kind == WEFT_KIND_SEQUENCE) {
        const weft_type element = copy(*type.element);
        result.element = copy(&element, 1);
    } else if (type.kind == WEFT_KIND_STRUCT) {
        const std::span members{copy(type.members, type.length), type.length};
        for (weft_field& member : members) member = {copy(member.name), copy(member.type)};
        result.members = members.data();
    }
    return result;
}

Registry::Class& Registry::add(const weft_event& description) {
    EventClass type = event_class(description);
    std::string text = json_printer.event(type, 0);
    if (const auto known = by_text_.find(text); known != by_text_.end()) return *known->second;
    if (classes_.size() == max_classes) {
        throw Failure{EOVERFLOW, "event " + tsdl_string(type.name) + ": a process has at most " +
                                     std::to_string(max_classes) + " event classes"};
    }

    const weft_type payload{.kind = WEFT_KIND_STRUCT, .length = description.field_count, .members = description.fields};
    const weft_event kept{.name = copy(description.name),
                          .fields = copy(payload).members,
                          .field_count = description.field_count,
                          .level = description.level,
                          .disabled = !filter_.allows(type.name, description.level),
                          .index = static_cast<std::uint16_t>(classes_.size() + 1)};
    Class& added = classes_.emplace_back(Class{std::move(type), kept});
    by_text_.emplace(std::move(text), &added);
    return added;
}

}  // namespace weft::writer
