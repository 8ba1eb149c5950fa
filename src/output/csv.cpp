#include "output/csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/json_value.hpp"
#include "output/numbers.hpp"
#include "output/quote.hpp"
#include "output/staging.hpp"
#include "output/tables.hpp"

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
    line.append(digits, put_decimal(digits, bits, is_signed));
}

void put_real(std::string& line, double value) {
    char digits[64];
    const std::string_view text{digits, static_cast<std::size_t>(put_json_real(digits, value) - digits)};
    line += text.starts_with('"') ? text.substr(1, text.size() - 2) : text;
}

class CsvFormat final : public Format {
public:
    CsvFormat(Folder& folder, bool labels) : folder_(folder), labels_(labels), json_(labels) {}

    void start(const Reader& reader) override { files_.resize(tables_.emplace(reader, labels_).size()); }

    void write(const EventView& event) override {
        const Tables::Row& row = tables_->row_of(event);
        File& file = files_[row.table->index];
        std::string& text = file.pending;
        const std::size_t before = text.size();
        if (file.name.empty()) put_heading(file, *row.table);

        if (const std::optional<Int128> ns = event.wide_ns(); ns && *ns == static_cast<std::int64_t>(*ns)) {
            put_integer(text, static_cast<std::uint64_t>(*ns), true);
        } else if (ns) {
            text += fmt::format("{}", *ns);
        }
        put_integer(text += ',', event.stream().id, false);
        put_text(text += ',', valid_text(event.file(), scratch_));
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            text += ',';
            if (const std::optional<FieldView> value = cell_value(event, row.cells[i]))
                put_cell(text, row.table->columns[i].kind, *value, row.cells[i].in_packet);
        }
        text += '\n';

        pending_bytes_ += text.size() - before;
        if (text.size() > file_buffer_bytes) flush(file);
        if (pending_bytes_ > all_buffers_bytes) finish();
    }

    void finish() override {
        for (File& file : files_) flush(file);
    }

private:
    struct File {
        std::string name, pending;
    };

    void put_heading(File& file, const Table& table) {
        file.name = file_name_for(table.name) + ".csv";
        file.pending = "ns,stream,file";
        for (const Column& column : table.columns) {
            const std::string_view name = valid_text(column.name, scratch_);
            const bool is_plain = !name.empty() && name.find_first_of("\",;\t\r\n ") == std::string_view::npos;
            if (file.pending += ','; is_plain && !looks_like_formula(name)) {
                file.pending += name;
            } else {
                put_text(file.pending, name);
            }
        }
        file.pending += '\n';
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

    void flush(File& file) {
        if (file.pending.empty()) return;
        folder_.append(file.name, file.pending);
        pending_bytes_ -= file.pending.size();
        std::string{}.swap(file.pending);
    }

    Folder& folder_;
    bool labels_;
    JsonValues json_;
    std::optional<Tables> tables_;
    std::vector<File> files_;  // by table
    std::size_t pending_bytes_ = 0;
    std::string scratch_;
};

}  // namespace

std::unique_ptr<Format> make_csv_format(Folder& folder, bool labels) {
    return std::make_unique<CsvFormat>(folder, labels);
}

}  // namespace weft::output
