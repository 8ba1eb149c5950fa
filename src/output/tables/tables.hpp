// A trace as tables, one for each event name. docs/exporting.md has the columns and their types.
#pragma once

#include <weft/reader.hpp>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reader/select/field_route.hpp"

namespace weft::output {

struct Column {
    enum class Kind : std::uint8_t {
        boolean,
        integer,
        real,
        text,
        labels,  // text, made of an enumeration's labels
        bytes,
        list,
        structure,
        json,  // text, for what no other kind can hold
    };

    std::string name;
    Kind kind = Kind::json;
    unsigned bits = 0;  // of an integer or a real; 128 for what may be any signed or any unsigned 64-bit value
    bool is_signed = false;
    std::vector<Column> parts;
};

struct Table {
    std::string name;
    std::size_t index = 0;             // below Tables::size()
    std::vector<Column> columns;       // those after `ns`, `stream` and `file`
    std::string file_stem;             // the same whichever events are selected
    std::vector<std::string> renamed;  // the columns, at any depth, whose names differed only in letter case
};

// Tells the user of the columns that do not have their fields' names.
void note_renamed_columns(const Reader& reader, const Table& table);

class Tables {
public:
    struct Cell {
        std::size_t column = 0;
        detail::FoundField field;
    };
    // Where an event of one class has its values. Classes of one name may have different fields.
    struct Row {
        const Table* table = nullptr;
        std::vector<Cell> cells;  // in the order of the columns, and only of those that the class has
    };

    Tables(const Reader& reader, bool labels);

    std::size_t size() const { return by_name_.size(); }
    // Null if no class has the name.
    const Table* find(std::string_view name);
    const Row& row_of(const EventView& event) {
        const Row& row = rows_[event.class_index()];
        if (row.table == nullptr) [[unlikely]]
            find(event.name());
        return row;
    }

private:
    struct Class {
        const detail::EventLayout* layout = nullptr;
        const detail::Node* packet_context = nullptr;
    };
    struct Entry {
        std::vector<Class> classes;
        std::optional<Table> table;  // made when it is first asked for
    };

    Table lay_out(std::string_view name, const std::vector<Class>& classes);

    bool labels_;
    std::map<std::string_view, Entry> by_name_;
    std::multiset<std::string> names_without_case_;
    std::size_t tables_made_ = 0;
    std::vector<Row> rows_;  // by class index
};

using reader::held_value;

inline std::optional<FieldView> cell_value(const EventView& event, detail::FoundField cell) {
    return held_value(FieldView{event.state().at(cell)});
}

// Valid UTF-8, which may point into `scratch`: a string, or an enumeration's labels with `|` between them.
std::string_view cell_text(const FieldView& field, std::string& scratch);

}  // namespace weft::output
