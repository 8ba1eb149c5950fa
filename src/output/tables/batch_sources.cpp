#include "output/tables/batch_sources.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "analysis/model/span_queue.hpp"
#include "output/lines/quote.hpp"
#include "output/tables/batches.hpp"
#include "reader/pass.hpp"
#include "support/suggest.hpp"

namespace weft::output {
namespace {

using Kind = Column::Kind;

constexpr std::size_t batch_bytes = 4 << 20;

class EventTable final : public BatchSource {
public:
    EventTable(Reader& reader, std::string_view name, bool labels)
        : reader_(reader), batches_(reader, labels), table_(batches_.tables().find(name)) {
        if (table_ != nullptr) return;
        Suggestion suggestion{name};
        catalog_of(reader).visit_event_classes(
            [&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
                suggestion.offer(layout.event_class->name);
            });
        throw std::out_of_range{with_hint(fmt::format("no event is named `{}`", name), suggestion.hint())};
    }

    ArrowSchema schema() override { return batches_.schema(*table_); }

    std::optional<ArrowArray> next() override {
        Batches::Batch& batch = batches_.all()[table_->index];
        for (const EventView* event = nullptr;
             batch.bytes + batch.gap_bytes < batch_bytes && (event = reader_.next()) != nullptr;) {
            if (batches_.tables().row_of(*event).table == table_) batches_.add(*event);
        }
        return batch.rows != 0 ? std::optional{batches_.take(batch)} : std::nullopt;
    }

private:
    Reader& reader_;
    Batches batches_;
    const Table* table_;
};

// A table whose columns do not depend on the trace.
class FixedTable : public BatchSource {
public:
    explicit FixedTable(std::vector<Column> types) : types_(std::move(types)), columns_(types_.begin(), types_.end()) {}

    ArrowSchema schema() override { return arrow_schema(Column{.kind = Kind::structure, .parts = types_}); }

    std::optional<ArrowArray> next() override {
        std::size_t rows = 0;
        for (bytes_ = 0; bytes_ < batch_bytes; bytes_ += columns_.size() * sizeof(std::uint64_t), ++rows) {
            column_ = columns_.data();
            if (!add_row()) break;
        }
        if (rows == 0) return std::nullopt;
        std::vector<ArrowArray> arrays;
        arrays.reserve(columns_.size());
        for (ArrowColumn& column : columns_) arrays.push_back(column.take());
        return arrow_structure(rows, std::move(arrays));
    }

protected:
    // Adds a value to each column in turn. False at the end.
    virtual bool add_row() = 0;

    ArrowColumn& next_column() { return *column_++; }
    void add_text(std::string_view text) {
        bytes_ += text.size();
        next_column().add_text(valid_text(text, scratch_));
    }

private:
    std::vector<Column> types_;
    std::vector<ArrowColumn> columns_;
    ArrowColumn* column_ = nullptr;
    std::size_t bytes_ = 0;
    std::string scratch_;
};

class MixedTable final : public FixedTable {
public:
    MixedTable(Reader& reader, bool labels)
        : FixedTable{{time_column(reader, "ns"),
                      {"name", Kind::text},
                      {"stream", Kind::integer, 64},
                      {"file", Kind::text},
                      {"context"},
                      {"fields"}}},
          reader_(reader),
          json_(labels),
          contexts_(reader.event_class_count()) {}

private:
    bool add_row() override {
        const EventView* event = reader_.next();
        if (event == nullptr) return false;
        add_time(next_column(), event->wide_ns(), reader_);
        add_text(event->name());
        next_column().add_bits(event->stream().id);
        add_text(event->file());
        context_ = '{';
        for (const NamedField& member : context_of(*event)) {
            context_ += member.name;
            context_ += json_.text(FieldView{event->state().at(member.field)}, member.field.in_packet);
        }
        add_text(context_ += '}');
        add_text(json_.text(event->payload(), false));
        return true;
    }

    // Each name is all the JSON before its value.
    const std::vector<NamedField>& context_of(const EventView& event) {
        std::optional<std::vector<NamedField>>& members = contexts_[event.class_index()];
        if (members) return *members;
        members = context_members(*event.state().layout, event.state().packet->context.node);
        for (NamedField& member : *members)
            member.name = (&member == members->data() ? "" : ",") + json_string(member.name) + ':';
        return *members;
    }

    Reader& reader_;
    JsonValues json_;
    std::vector<std::optional<std::vector<NamedField>>> contexts_;  // by class index
    std::string context_;
};

class SpanTable final : public FixedTable {
public:
    SpanTable(Reader& reader, const std::vector<analysis::Pair>& pairs)
        : FixedTable{{{"name", Kind::text},
                      {"kind", Kind::text},
                      {"track", Kind::text},
                      {"owner", Kind::text},
                      time_column(reader, "begin_ns"),
                      {"duration_ns", Kind::integer, 64},
                      {"exclusive_ns", Kind::integer, 64},
                      {"depth", Kind::integer, 32},
                      {"complete", Kind::boolean},
                      {"id", Kind::integer, 64},
                      {"parent", Kind::integer, 64}}},
          reader_(reader),
          spans_(reader, pairs) {}

private:
    bool add_row() override {
        const std::optional<analysis::Span> span = spans_.next();
        if (!span) return false;
        const analysis::SpanName& name = spans_.name_of(*span);
        const analysis::Track& track = spans_.track_of(*span);
        for (const std::string_view text :
             std::initializer_list<std::string_view>{name.text, to_string(name.kind), track.name, track.owner})
            add_text(text);
        add_time(next_column(), span->begin_ns, reader_);
        next_column().add_bits(span->duration_ns());
        next_column().add_bits(span->exclusive_ns());
        next_column().add_bits(span->depth);
        next_column().add_bits(span->ending == analysis::Span::Ending::complete ? 1 : 0);
        next_column().add_bits(span->id);
        next_column().add_bits(span->parent);
        return true;
    }

    Reader& reader_;
    analysis::SpanQueue spans_;
};

}  // namespace

std::unique_ptr<BatchSource> make_event_table(Reader& reader, std::string_view name, bool labels) {
    return std::make_unique<EventTable>(reader, name, labels);
}

std::unique_ptr<BatchSource> make_mixed_table(Reader& reader, bool labels) {
    return std::make_unique<MixedTable>(reader, labels);
}

std::unique_ptr<BatchSource> make_span_table(Reader& reader, const std::vector<analysis::Pair>& pairs) {
    return std::make_unique<SpanTable>(reader, pairs);
}

}  // namespace weft::output
