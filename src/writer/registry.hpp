#pragma once

#include <weft/types.h>
#include <weft/schema.hpp>

#include <deque>
#include <memory_resource>
#include <string>
#include <unordered_map>

#include "writer/environment.hpp"

namespace weft::writer {

// The event classes that this process knows, whichever traces they go to. It keeps no pointer to a caller's
// description, so a library that has events can be unloaded.
class Registry {
public:
    struct Class {
        EventClass type;
        weft_event description;  // a deep copy; its index is the position in classes(), plus 1
    };

    // Finds or adds the class. Throws Failure if the description is wrong.
    Class& add(const weft_event& description);

    const std::deque<Class>& classes() const { return classes_; }
    const EventFilter& filter() const { return filter_; }

private:
    template <class T>
    T* copy(const T* items, std::size_t count);
    const char* copy(const char* text);
    weft_type copy(const weft_type& type);

    EventFilter filter_;
    std::deque<Class> classes_;
    std::unordered_map<std::string, Class*> by_text_;
    std::pmr::monotonic_buffer_resource memory_{std::pmr::new_delete_resource()};
};

}  // namespace weft::writer
