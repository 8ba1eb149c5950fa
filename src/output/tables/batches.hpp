// The rows of a trace's tables, gathered into Arrow record batches.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <unordered_map>
#include <vector>

#include "output/tables/arrow_column.hpp"
#include "output/tables/tables.hpp"

namespace weft::output {

// Of 64 bits, unless the reader's times need more.
Column time_column(const Reader& reader, std::string name);
void add_time(ArrowColumn& column, std::optional<Int128> ns, const Reader& reader);

class Batches {
public:
    struct Batch {
        const Table* table = nullptr;
        std::size_t rows = 0;
        std::size_t bytes = 0,
                    gap_bytes = 0;  // estimates: of what it holds, and of what its nulls add in Arrow's layout
        std::vector<ArrowColumn> columns;
    };

    // The rows of a batch, which any thread can hand over one column at a time.
    struct Columns {
        // The array is the caller's to release.
        ArrowArray take(std::size_t column);

        std::size_t rows = 0;
        std::vector<ArrowColumn> all;
        std::shared_ptr<const ArrowArray> file_names;
    };

    // The reader must outlive this object, but not what it hands over.
    Batches(const Reader& reader, bool labels);

    Tables& tables() { return tables_; }
    // Returns the batch that the event went into.
    Batch& add(const EventView& event);
    // Those of tables that have had no event have no table.
    std::vector<Batch>& all() { return batches_; }
    std::size_t bytes() const { return bytes_; }

    // A schema and an array are the caller's to release. split_off() and take() leave the batch empty.
    ArrowSchema schema(const Table& table) const;
    Columns split_off(Batch& batch);
    ArrowArray take(Batch& batch);

private:
    struct LastFile {
        const char* name = nullptr;
        std::uint32_t index = 0;
    };

    void start(Batch& batch, const Table& table) const;

    const Reader& reader_;
    Tables tables_;
    ArrowColumn::Tools tools_;
    Column time_column_;
    std::shared_ptr<const ArrowArray> file_names_;
    std::unordered_map<std::string_view, std::uint32_t> file_indexes_;
    std::vector<LastFile> last_files_;  // by stream
    std::vector<Batch> batches_;        // by table
    std::size_t bytes_ = 0;
};

}  // namespace weft::output
