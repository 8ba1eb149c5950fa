// A reader's schema and events in the structures of <weft/plugin.h>.
#pragma once

#include <weft/plugin.h>
#include <weft/reader.hpp>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "output/lines/json_value.hpp"

namespace weft::output {

class PluginSchema {
public:
    // Fills in the run's traces, streams and classes, which point into this object and the reader.
    PluginSchema(const Reader& reader, weft_plugin_run& run);
    PluginSchema(const PluginSchema&) = delete;
    PluginSchema& operator=(const PluginSchema&) = delete;
    ~PluginSchema() = default;

    // Valid until the next call, or until the reader advances.
    weft_plugin_event describe(const EventView& event);

private:
    // Storage that keeps its place, and is used again from event to event.
    template <typename T>
    struct Pool {
        std::deque<T> items;
        std::size_t used = 0;

        T& next() { return used++ < items.size() ? items[used - 1] : items.emplace_back(); }
    };

    void add_trace(const TraceInfo& trace);
    void add_class(const weft_plugin_trace& trace, const StreamClass& stream, const detail::EventLayout& layout,
                   const detail::Node* packet_context);
    weft_plugin_type type_of(const FieldClass& type, const std::string& name);
    weft_plugin_type structure_of(std::vector<weft_plugin_type> members);
    weft_plugin_value value_of(const FieldView& field, const weft_plugin_type& type);

    std::deque<weft_plugin_trace> traces_;
    std::deque<weft_plugin_stream> streams_;
    std::deque<weft_plugin_class> classes_;
    std::vector<const weft_plugin_trace*> trace_list_;
    std::vector<const weft_plugin_stream*> stream_list_;
    std::vector<const weft_plugin_class*> class_list_;
    std::deque<std::vector<NamedField>> contexts_;  // by class
    std::deque<weft_plugin_type> roots_;
    std::deque<std::vector<weft_plugin_type>> parts_;
    std::deque<std::vector<weft_plugin_value>> environments_;
    std::deque<std::string> environment_texts_;
    std::map<const void*, std::vector<weft_plugin_label>> labels_;

    Pool<std::vector<weft_plugin_value>> values_;
    Pool<std::string> texts_;
    std::string scratch_;
};

}  // namespace weft::output
