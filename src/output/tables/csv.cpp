#include "output/tables/csv.hpp"

#include <fmt/core.h>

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

void put_integer(std::string& line, std::uint64_t bits, bool is_signed) {
    char digits[64];
    line.append(digits, static_cast<std::size_t>(put_decimal(digits, bits, is_signed) - digits));
}

void put_real(std::string& line, double value) {
    char digits[64];
    const std::string_view text{digits, static_cast<std::size_t>(put_json_real(digits, value) - digits)};
    line += text.starts_with('"') ? text.substr(1, text.size() - 2) : text;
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
        if (file.pending.empty()) return;
        folder_.append(file.name, file.pending);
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
        std::string& text = by_table_[row.table->index];
        if (text.empty()) used_.push_back(row.table);

        if (const std::optional<Int128> ns = event.wide_ns(); ns && *ns == static_cast<std::int64_t>(*ns)) {
            put_integer(text, static_cast<std::uint64_t>(*ns), true);
        } else if (ns) {
            text += fmt::format("{}", *ns);
        }
        text += source_of(event);
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            text += ',';
            if (const std::optional<FieldView> value = cell_value(event, row.cells[i]))
                put_cell(text, row.table->columns[i].kind, *value, row.cells[i].in_packet);
        }
        text += '\n';
    }

    void move_to(CsvFiles& files) {
        for (const Table* table : used_) files.add(*table, std::exchange(by_table_[table->index], {}));
        used_.clear();
    }

private:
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

    void put_cell(std::string& line, Kind kind, const FieldView& field, bool in_packet) {
        switch (kind) {
            case Kind::integer: return put_integer(line, field.bits(), field.kind() == FieldKind::signed_integer);
            case Kind::real: return put_real(line, field.as<double>());
            case Kind::boolean: line += field.as<bool>() ? "true" : "false"; return;
            case Kind::text:
            case Kind::labels: return put_text(line, cell_text(field, scratch_));
            // The only JSON that starts like a formula is a negative number.
            default: return put_quoted(line, json_.text(field, in_packet), false);
        }
    }

    JsonValues json_;
    Tables tables_;
    std::vector<std::string> by_table_;
    std::vector<const Table*> used_;
    std::vector<Source> sources_;  // by stream
    std::string scratch_;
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
