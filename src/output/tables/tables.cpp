#include "output/tables/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "output/files/names.hpp"
#include "output/format.hpp"
#include "output/lines/json_value.hpp"
#include "output/lines/quote.hpp"
#include "reader/pass.hpp"
#include "schema/query.hpp"

namespace weft::output {
namespace {

using Kind = Column::Kind;

bool is_text(const Column& column) { return column.kind == Kind::text || column.kind == Kind::labels; }

// Makes `column` hold the values of `other` too.
void widen(Column& column, const Column& other) {
    if (column.kind == Kind::integer && other.kind == Kind::integer) {
        const bool is_signed = column.is_signed || other.is_signed;
        const auto needed = [&](const Column& side) {
            return is_signed && !side.is_signed ? 2 * side.bits : side.bits;
        };
        column.bits = std::max(needed(column), needed(other));
        column.is_signed = is_signed;
    } else if (column.kind == other.kind &&
               std::ranges::equal(column.parts, other.parts, {}, &Column::name, &Column::name)) {
        column.bits = std::max(column.bits, other.bits);
        for (std::size_t i = 0; i < column.parts.size(); ++i) widen(column.parts[i], other.parts[i]);
    } else {
        column = {std::move(column.name), is_text(column) && is_text(other) ? Kind::text : Kind::json};
    }
}

Column column_for(const FieldClass& type, bool in_packet, bool labels) {
    Column column;
    switch (type.kind) {
        case FieldKind::boolean: return {.kind = Kind::boolean};
        case FieldKind::floating_point: return {.kind = Kind::real, .bits = type.length <= 32 ? 32U : 64U};
        case FieldKind::string: return {.kind = Kind::text};
        case FieldKind::blob: return {.kind = Kind::bytes};
        case FieldKind::array:
            return {.kind = Kind::list, .parts = {column_for(type.members[0].type, in_packet, labels)}};
        case FieldKind::structure:
            for (const Member& member : type.members) {
                if (in_packet && is_bookkeeping(member.type)) continue;
                column.parts.emplace_back(column_for(member.type, in_packet, labels)).name = member.name;
            }
            if (!column.parts.empty()) column.kind = Kind::structure;  // Parquet has no empty one
            return column;
        case FieldKind::optional:
        case FieldKind::variant:
            for (const Member& option : type.members) {
                Column held = column_for(option.type, in_packet, labels);
                if (&option == type.members.data()) {
                    column = std::move(held);
                } else {
                    widen(column, held);
                }
            }
            return column;
        default:
            if (labels && type.mappings) return {.kind = Kind::labels};
            if (type.length > 64) return column;
            return {.kind = Kind::integer,
                    .bits = type.extent == Extent::fixed
                                ? std::bit_ceil(std::max(static_cast<unsigned>(type.length), 8U))
                                : 64,
                    .is_signed = type.kind == FieldKind::signed_integer};
    }
}

// Numbers each of the columns whose names differ only in letter case, so that a query for either name fails, rather
// than getting the other's values. `taken` has the names, in lower case, of columns that come before these.
void tell_apart(std::vector<Column>& columns, std::map<std::string, std::size_t> taken,
                std::vector<std::string>& renamed) {
    std::map<std::string, std::size_t> numbered = taken;
    for (const Column& column : columns) ++taken[without_case(column.name)];
    for (Column& column : columns) {
        if (!column.parts.empty()) tell_apart(column.parts, {}, renamed);
        const std::string key = without_case(column.name);
        if (taken[key] == 1) continue;
        column.name += fmt::format("_{}", ++numbered[key]);
        while (!taken.emplace(without_case(column.name), 1).second) column.name += '_';
        renamed.push_back(column.name);
    }
}

}  // namespace

void note_renamed_columns(const Reader& reader, const Table& table) {
    if (table.renamed.empty()) return;
    note_conversion(
        reader, Severity::warning,
        fmt::format("the table `{}` has names that differ only in letter case, which DuckDB and Spark ignore",
                    table.name),
        fmt::format("its columns are numbered: `{}`", fmt::join(table.renamed, "`, `")));
}

Tables::Tables(const Reader& reader, bool labels) : labels_(labels), rows_(reader.event_class_count()) {
    catalog_of(reader).visit_event_classes([&](const reader::StreamPlan& stream, const detail::EventLayout& layout) {
        by_name_[layout.event_class->name].classes.push_back(
            {&layout, stream.packet_context.root(Scope::packet_context)});
    });
    for (const auto& [name, entry] : by_name_) names_without_case_.insert(without_case(name));
}

const Table* Tables::find(std::string_view name) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return nullptr;
    Entry& entry = found->second;
    if (entry.table) return &*entry.table;
    const Table* table = &entry.table.emplace(lay_out(name, entry.classes));
    for (const Class& type : entry.classes) rows_[type.layout->index].table = table;
    return table;
}

Table Tables::lay_out(std::string_view name, const std::vector<Class>& classes) {
    Table table{std::string{name}, tables_made_++};
    table.file_stem = table_file_stem(name, names_without_case_.count(without_case(name)) > 1);
    std::map<std::string, std::size_t> contexts, fields;  // the columns' indexes
    const auto add = [&](std::map<std::string, std::size_t>& indexes, const Class& type, const NamedField& member) {
        const Column column = column_for(*member.field.node->type, member.field.in_packet, labels_);
        const auto [entry, is_new] = indexes.try_emplace(member.name, table.columns.size());
        if (is_new) {
            table.columns.emplace_back(column).name = member.name;
        } else {
            widen(table.columns[entry->second], column);
        }
        rows_[type.layout->index].cells.push_back({entry->second, member.field});
    };
    for (const Class& type : classes) {
        for (const NamedField& member : context_members(*type.layout, type.packet_context)) add(contexts, type, member);
    }
    for (const Class& type : classes) {
        const detail::Node* payload = type.layout->payload;
        for (std::size_t i = 0; payload != nullptr && i < payload->count; ++i)
            add(fields, type, {*payload->children[i].name, {&payload->children[i]}});
    }
    for (const Class& type : classes) {
        std::vector<Cell>& cells = rows_[type.layout->index].cells;
        std::ranges::stable_sort(cells, {}, &Cell::column);
        const auto share_column = [](const Cell& a, const Cell& b) { return a.column == b.column; };
        cells.erase(std::unique(cells.begin(), cells.end(), share_column), cells.end());
    }

    std::multiset<std::string> names{"ns", "stream", "file"};
    for (const Column& column : table.columns) names.insert(column.name);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
        std::string& column_name = table.columns[i].name;
        if (names.count(column_name) == 1) continue;
        while (names.contains(column_name)) column_name.insert(0, i < contexts.size() ? "context." : "fields.");
        names.insert(column_name);
    }
    tell_apart(table.columns, {{"ns", 1}, {"stream", 1}, {"file", 1}}, table.renamed);
    return table;
}

std::string_view cell_text(const FieldView& field, std::string& scratch) {
    if (field.kind() == FieldKind::string) [[likely]] {
        if (field.type().encoding != Encoding::utf8) return scratch = field.as<std::string>();
        return valid_text(field.as<std::string_view>(), scratch);
    }
    const std::vector<std::string_view> labels = field.labels();
    if (labels.empty() && field.kind() != FieldKind::bit_array) return scratch = field.digits();
    const std::string joined = fmt::to_string(fmt::join(labels, "|"));
    return scratch = std::string{valid_text(joined, scratch)};
}

}  // namespace weft::output
