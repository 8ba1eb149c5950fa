// A reader's schema and events in the structures of <weft/plugin.h>.
#pragma once

#include <weft/plugin.h>
#include <weft/reader.hpp>

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "output/lines/json_value.hpp"

namespace weft::output {

class PluginSchema {
public:
    PluginSchema() = default;
    PluginSchema(const PluginSchema&) = delete;
    PluginSchema& operator=(const PluginSchema&) = delete;
    ~PluginSchema() = default;

    // Adds to the run the traces, streams and classes that it lacks, and says whether there are any. They point into
    // this object. The reader must be of the same traces each time, and last for as long as its events are described.
    bool extend(const Reader& reader, weft_plugin_run& run);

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
    void add_class(const weft_plugin_trace& trace, const StreamClass& stream, const detail::EventLayout& layout);
    void add_stream(const StreamInfo& stream, const weft_plugin_trace& trace);
    weft_plugin_type type_of(const FieldClass& type, const std::string& name);
    weft_plugin_type structure_of(std::vector<weft_plugin_type> members);
    weft_plugin_value value_of(const FieldView& field, const weft_plugin_type& type);

    std::deque<weft_plugin_trace> traces_;
    std::deque<weft_plugin_stream> streams_;
    std::deque<weft_plugin_class> classes_;
    std::vector<const weft_plugin_trace*> trace_list_;
    std::vector<const weft_plugin_stream*> stream_list_;
    std::vector<const weft_plugin_class*> class_list_;
    std::vector<std::vector<NamedField>> contexts_;    // by class, in the latest reader
    std::set<std::shared_ptr<const Schema>> schemas_;  // which have the names
    std::deque<weft_plugin_type> roots_;
    std::deque<std::vector<weft_plugin_type>> parts_;
    std::deque<std::vector<weft_plugin_value>> environments_;
    std::deque<std::string> kept_texts_;
    std::map<const void*, std::vector<weft_plugin_label>> labels_;

    Pool<std::vector<weft_plugin_value>> values_;
    Pool<std::string> texts_;
    std::string scratch_;
};

}  // namespace weft::output
