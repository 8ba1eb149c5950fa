#include "output/tables/batches.hpp"

#include "output/format.hpp"
#include "output/lines/quote.hpp"

namespace weft::output {
namespace {

const Column stream_column{"stream", Column::Kind::integer, 64};
const Column file_index_column{"file", Column::Kind::integer, 32, true};
const Column file_name_column{"", Column::Kind::text};
constexpr std::size_t fixed_columns = 3;

bool fits_64_bits(Int128 ns) { return ns == static_cast<std::int64_t>(ns); }

}  // namespace

Column time_column(const Reader& reader, std::string name) {
    const Range times = reader.time_range().value_or(Range{});
    return {std::move(name), Column::Kind::integer, fits_64_bits(times.low) && fits_64_bits(times.high) ? 64U : 128U,
            true};
}

void add_time(ArrowColumn& column, std::optional<Int128> ns, const Reader& reader) {
    if (!ns) return column.add_null();
    if (!column.holds_words()) return column.add_wide(*ns);
    if (fits_64_bits(*ns)) [[likely]]
        return column.add_bits(static_cast<std::uint64_t>(*ns));
    note_conversion(reader, Severity::warning, "a time far outside its stream's does not fit in 64 bits, and is null");
    column.add_null();
}

Batches::Batches(const Reader& reader, bool labels)
    : reader_(reader),
      tables_(reader, labels),
      tools_{JsonValues{labels}},
      time_column_(time_column(reader, "ns")),
      last_files_(reader.streams().size()),
      batches_(tables_.size()) {
    // A dictionary's entries must differ, and do not if the names differ only in bytes that are no UTF-8.
    ArrowColumn names{file_name_column};
    std::unordered_map<std::string, std::uint32_t> entries;
    for (const StreamInfo& stream : reader.streams()) {
        for (const std::string& file : stream.files) {
            const auto [entry, is_new] =
                entries.try_emplace(std::string{valid_text(file, tools_.scratch)}, entries.size());
            if (is_new) names.add_text(entry->first);
            file_indexes_.emplace(file, entry->second);
        }
    }
    file_names_ = {new ArrowArray{names.take()}, [](ArrowArray* array) {
                       array->release(array);
                       delete array;
                   }};
}

void Batches::start(Batch& batch, const Table& table) const {
    batch.table = &table;
    note_renamed_columns(reader_, table);
    for (const Column* column : {&time_column_, &stream_column, &file_index_column})
        batch.columns.emplace_back(*column);
    for (const Column& column : table.columns) batch.columns.emplace_back(column);
}

Batches::Batch& Batches::add(const EventView& event) {
    const Tables::Row& row = tables_.row_of(event);
    Batch& batch = batches_[row.table->index];
    if (batch.table == nullptr) [[unlikely]]
        start(batch, *row.table);
    LastFile& file = last_files_[event.stream_index()];
    if (file.name != event.file().data()) [[unlikely]]
        file = {event.file().data(), file_indexes_.at(event.file())};

    add_time(batch.columns[0], event.wide_ns(), reader_);
    batch.columns[1].add_bits(event.stream().id);
    batch.columns[2].add_bits(file.index);
    const std::size_t absent = row.table->columns.size() - row.cells.size();
    // A value may have a gap before it.
    tools_.added_bytes = (fixed_columns + (absent != 0 ? 2 : 1) * row.cells.size()) * sizeof(std::uint64_t);
    batch.gap_bytes += absent * sizeof(std::uint64_t);
    for (const auto& [index, cell] : row.cells) {
        ArrowColumn& column = batch.columns[fixed_columns + index];
        column.skip_to(batch.rows);
        if (column.holds_words() && cell.node->kind <= FieldKind::bit_array) [[likely]] {
            column.add_bits(event.state().at(cell).number());
        } else {
            column.add(cell_value(event, cell), cell.in_packet, tools_);
        }
    }
    ++batch.rows;
    batch.bytes += tools_.added_bytes;
    bytes_ += tools_.added_bytes;
    return batch;
}

ArrowSchema Batches::schema(const Table& table) const {
    std::vector<ArrowSchema> columns{arrow_schema(time_column_), arrow_schema(stream_column),
                                     arrow_schema("i", file_index_column.name, {}, arrow_schema(file_name_column))};
    for (const Column& column : table.columns) columns.push_back(arrow_schema(column));
    return arrow_schema("+s", "", std::move(columns));
}

ArrowArray Batches::Columns::take(std::size_t column) {
    all[column].skip_to(rows);
    ArrowArray array = all[column].take();
    if (column == 2) set_dictionary(array, file_names);
    return array;
}

Batches::Columns Batches::split_off(Batch& batch) {
    Columns columns{std::exchange(batch.rows, 0), {}, file_names_};
    columns.all.reserve(batch.columns.size());
    for (ArrowColumn& column : batch.columns) columns.all.push_back(column.split_off());
    bytes_ -= std::exchange(batch.bytes, 0);
    batch.gap_bytes = 0;
    return columns;
}

ArrowArray Batches::take(Batch& batch) {
    Columns columns = split_off(batch);
    std::vector<ArrowArray> arrays;
    arrays.reserve(columns.all.size());
    for (std::size_t i = 0; i < columns.all.size(); ++i) arrays.push_back(columns.take(i));
    return arrow_structure(columns.rows, std::move(arrays));
}

}  // namespace weft::output
