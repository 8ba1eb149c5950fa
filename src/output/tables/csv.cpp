#include "output/tables/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "output/lines/json_value.hpp"
#include "output/lines/numbers.hpp"
#include "output/lines/quote.hpp"
#include "output/tables/tables.hpp"
#include "reader/parallel/executor.hpp"

namespace weft::output {
namespace {

using Kind = Column::Kind;

constexpr std::size_t file_buffer_bytes = 256 << 10, all_buffers_bytes = 16 << 20;

// Apostrophes are skipped too, so that taking one off whatever this holds for gives the text back.
bool looks_like_formula(std::string_view text) {
    constexpr std::string_view starts[] = {"=",  "+",      "-",      "@",      "\t",    "\r",
                                           "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    if (text.empty() || (text[0] > '@' && text[0] < 0x7F)) [[likely]]
        return false;
    text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

void put_quoted(std::string& line, std::string_view text, bool needs_guard) {
    line += needs_guard ? "\"'" : "\"";
    for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1))
        (line += text.substr(0, quote + 1)) += '"';
    (line += text) += '"';
}

void put_text(std::string& line, std::string_view text) { put_quoted(line, text, looks_like_formula(text)); }

// Where it is no number, JSON has it in quotes.
char* put_real(char* out, double value) {
    char* end = put_json_real(out, value);
    return *out == '"' ? std::copy(out + 1, end - 1, out) : end;
}

std::string heading_of(const Table& table) {
    std::string line = "ns,stream,file", scratch;
    for (const Column& column : table.columns) {
        const std::string_view name = valid_text(column.name, scratch);
        const bool is_plain = !name.empty() && name.find_first_of("\",;\t\r\n ") == std::string_view::npos;
        if (line += ','; is_plain && !looks_like_formula(name)) {
            line += name;
        } else {
            put_text(line, name);
        }
    }
    return line + '\n';
}

class CsvFiles {
public:
    explicit CsvFiles(Folder& folder) : folder_(folder) {}

    void add(const Table& table, std::string_view rows) {
        const auto [entry, is_new] = files_.try_emplace(table.name);
        File& file = entry->second;
        if (is_new) {
            file = {table.file_stem + ".csv", heading_of(table)};
            pending_bytes_ += file.pending.size();
        }
        file.pending += rows;
        pending_bytes_ += rows.size();
        if (file.pending.size() > file_buffer_bytes) flush(file);
        if (pending_bytes_ > all_buffers_bytes) flush_all();
    }

    void flush_all() {
        for (auto& [name, file] : files_) flush(file);
    }

    // Not while rows are added, since the reader is then in use on another thread.
    void note_renamed(const Reader& reader, bool labels) const {
        Tables tables{reader, labels};
        for (const auto& [name, file] : files_) note_renamed_columns(reader, *tables.find(name));
    }

private:
    struct File {
        std::string name, pending;
    };

    void flush(File& file) {
        if (!file.pending.empty()) folder_.append(file.name, file.pending);
        pending_bytes_ -= file.pending.size();
        std::string{}.swap(file.pending);
    }

    Folder& folder_;
    std::map<std::string, File> files_;  // by the table's name
    std::size_t pending_bytes_ = 0;
};

// The rows of one slice of events.
class CsvRows {
public:
    CsvRows(const Reader& reader, bool labels)
        : json_(labels), tables_(reader, labels), by_table_(tables_.size()), sources_(reader.streams().size()) {}

    void add(const EventView& event) {
        const Tables::Row& row = tables_.row_of(event);
        Text& text = by_table_[row.table->index];
        if (text.size == 0) used_.push_back(row.table);
        const std::string& source = source_of(event);
        const std::vector<Column>& columns = row.table->columns;
        const std::size_t numbers_bytes = (row.cells.size() + 2) * most_number_bytes + columns.size();
        char* out = text.room(text.size, numbers_bytes + source.size());

        if (const std::optional<Int128> ns = event.wide_ns(); ns && *ns == static_cast<std::int64_t>(*ns)) {
            out = put_decimal(out, static_cast<std::uint64_t>(*ns), true);
        } else if (ns) {
            out = fmt::format_to(out, "{}", *ns);
        }
        out = std::copy(source.begin(), source.end(), out);
        std::size_t commas = 0;
        for (const auto& [column, cell] : row.cells) {
            for (*out++ = ','; commas++ != column;) *out++ = ',';
            const Kind kind = columns[column].kind;
            if (kind == Kind::integer && cell.node->kind <= FieldKind::bit_array) [[likely]] {
                out = put_decimal(out, event.state().at(cell).number(), cell.node->kind == FieldKind::signed_integer);
            } else if (const std::optional<FieldView> value = cell_value(event, cell); value && kind == Kind::real) {
                out = put_real(out, value->as<double>());
            } else if (value) {
                set_cell(kind, *value, cell.in_packet);
                out = std::copy(cell_.begin(), cell_.end(),
                                text.room(out - text.bytes.data(), cell_.size() + numbers_bytes));
            }
        }
        out = std::fill_n(out, columns.size() - commas, ',');
        *out++ = '\n';
        text.size = out - text.bytes.data();
    }

    void move_to(CsvFiles& files) {
        for (const Table* table : used_) {
            Text& text = by_table_[table->index];
            files.add(*table, {text.bytes.data(), std::exchange(text.size, 0)});
            if (by_table_.size() > most_kept_texts) text = {};
        }
        used_.clear();
    }

private:
    // With its comma, and with what may be written past its end.
    static constexpr std::size_t most_number_bytes = 64, most_kept_texts = 64;

    struct Text {
        // That many bytes may be written from `offset` on.
        char* room(std::size_t offset, std::size_t count) {
            if (offset + count > bytes.size()) [[unlikely]]
                bytes.resize(2 * offset + count);
            return bytes.data() + offset;
        }

        std::vector<char> bytes;
        std::size_t size = 0;
    };
    struct Source {
        const char* file = nullptr;
        std::string cells;
    };

    const std::string& source_of(const EventView& event) {
        Source& source = sources_[event.stream_index()];
        if (source.file != event.file().data()) [[unlikely]] {
            source = {event.file().data(), fmt::format(",{},", event.stream().id)};
            put_text(source.cells, valid_text(event.file(), scratch_));
        }
        return source.cells;
    }

    void set_cell(Kind kind, const FieldView& field, bool in_packet) {
        cell_.clear();
        switch (kind) {
            case Kind::integer: {
                char digits[most_number_bytes];
                cell_.assign(digits, put_decimal(digits, field.bits(), field.kind() == FieldKind::signed_integer));
                return;
            }
            case Kind::boolean: cell_ = field.as<bool>() ? "true" : "false"; return;
            case Kind::text:
            case Kind::labels: return put_text(cell_, cell_text(field, scratch_));
            // The only JSON that starts like a formula is a negative number.
            default: return put_quoted(cell_, json_.text(field, in_packet), false);
        }
    }

    JsonValues json_;
    Tables tables_;
    std::vector<Text> by_table_;
    std::vector<const Table*> used_;
    std::vector<Source> sources_;  // by stream
    std::string cell_, scratch_;
};

class CsvFormat final : public Format {
public:
    CsvFormat(Folder& folder, bool labels, unsigned jobs) : files_(folder), labels_(labels), jobs_(jobs) {}

    void start(const Reader& /*reader*/) override {}

    std::uint64_t write_events(Reader& reader) override {
        const std::uint64_t events = reader::Executor{pass_of(reader), jobs_}.by_slice([&](reader::Slices& slices) {
            for (CsvRows rows{reader, labels_}; const reader::Slice* slice = slices.next();) {
                for (const EventView& event : slice->events()) rows.add(event);
                slices.await_turn();
                rows.move_to(files_);
            }
        });
        files_.flush_all();
        files_.note_renamed(reader, labels_);
        return events;
    }

private:
    CsvFiles files_;
    bool labels_;
    unsigned jobs_;
};

}  // namespace

std::unique_ptr<Format> make_csv_format(Folder& folder, bool labels, unsigned jobs) {
    return std::make_unique<CsvFormat>(folder, labels, jobs);
}

}  // namespace weft::output
