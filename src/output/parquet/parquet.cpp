#include "output/parquet/parquet.hpp"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <deque>
#include <future>
#include <stdexcept>

#include "output/tables/batches.hpp"

namespace weft::output {
namespace {

// A batch becomes one row group.
constexpr std::size_t batch_bytes = 4 << 20, all_batches_bytes = 32 << 20;

void check(const arrow::Status& status) {
    if (!status.ok()) throw std::runtime_error{"cannot write Parquet: " + status.ToString()};
}

template <typename T>
T checked(arrow::Result<T> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
}

// Holds what Arrow writes, so that no descriptor is open and no exception passes through Arrow.
class PendingBytes final : public arrow::io::OutputStream {
public:
    arrow::Status Write(const void* data, std::int64_t size) override {
        bytes_.append(static_cast<const char*>(data), size);
        position_ += size;
        return arrow::Status::OK();
    }
    arrow::Result<std::int64_t> Tell() const override { return position_; }
    arrow::Status Close() override { return arrow::Status::OK(); }
    bool closed() const override { return false; }

    std::string take() { return std::exchange(bytes_, {}); }

private:
    std::string bytes_;
    std::int64_t position_ = 0;
};

// Integers are packed as differences, which is faster than compressing them and for times also smaller. A dictionary
// pays only for text.
std::shared_ptr<parquet::WriterProperties> properties_for(const arrow::Schema& schema) {
    parquet::WriterProperties::Builder builder;
    builder.compression(parquet::Compression::SNAPPY)
        ->disable_dictionary()
        ->disable_statistics()
        ->disable_write_page_index();
    builder.write_batch_size(16 << 10)->enable_statistics("ns")->enable_statistics("stream");
    for (const std::shared_ptr<arrow::Field>& column : schema.fields()) {
        const arrow::Type::type type = column->type()->id();
        if (type == arrow::Type::STRING || type == arrow::Type::DICTIONARY) builder.enable_dictionary(column->name());
        if (!arrow::is_integer(type)) continue;
        builder.encoding(column->name(), parquet::Encoding::DELTA_BINARY_PACKED)
            ->compression(column->name(), parquet::Compression::UNCOMPRESSED);
    }
    return builder.build();
}

class ParquetFormat final : public Format {
public:
    ParquetFormat(Folder& folder, bool labels, unsigned jobs) : folder_(folder), labels_(labels), jobs_(jobs) {}

    void start(const Reader& reader) override { files_.resize(batches_.emplace(reader, labels_).tables().size()); }

    void write(const EventView& event) override {
        if (Batches::Batch& batch = batches_->add(event); batch.bytes > batch_bytes) flush(batch);
        if (batches_->bytes() > all_batches_bytes) [[unlikely]]
            flush_larger_batches();
    }

    // An open writer is large, so each is closed before the next is opened.
    void finish() override {
        for (Batches::Batch& batch : batches_->all()) {
            if (batch.table == nullptr) continue;
            if (batch.rows != 0) flush(batch, true);
            if (File& file = files_[batch.table->index]; !file.is_closing) queue(file, {}, true);
            batch.columns.clear();
        }
        while (!encodings_.empty()) finish_oldest_encoding();
    }

private:
    struct File {
        std::string name;
        std::shared_ptr<arrow::Schema> schema;
        std::shared_ptr<PendingBytes> pending;
        std::unique_ptr<parquet::arrow::FileWriter> writer;
        bool is_closing = false;
    };

    // Of a row group, which goes on while the next rows are read.
    struct Encoding {
        File* file = nullptr;
        std::future<void> done;
    };

    void flush_larger_batches() {
        const std::size_t largest = std::ranges::max_element(batches_->all(), {}, &Batches::Batch::bytes)->bytes;
        for (Batches::Batch& batch : batches_->all()) {
            if (batch.bytes > largest / 2) flush(batch);
        }
    }

    void flush(Batches::Batch& batch, bool is_last = false) {
        File& file = files_[batch.table->index];
        if (!file.schema) open(file, *batch.table);
        queue(file, batches_->split_off(batch), is_last);
    }

    // Only one column at a time has its nulls filled in.
    void queue(File& file, Batches::Columns columns, bool is_last) {
        auto encode = [&file, columns = std::move(columns), is_last]() mutable {
            if (columns.rows != 0) check(file.writer->NewRowGroup());
            for (int i = 0; i < std::ssize(columns.all); ++i) {
                ArrowArray exported = columns.take(i);
                check(file.writer->WriteColumnChunk(
                    *checked(arrow::ImportArray(&exported, file.schema->field(i)->type()))));
            }
            if (is_last) check(std::exchange(file.writer, nullptr)->Close());
        };
        while (encodings_.size() >= jobs_ || std::ranges::count(encodings_, &file, &Encoding::file) != 0)
            finish_oldest_encoding();
        file.is_closing = is_last;
        // With both, it is deferred if no thread can be started.
        const std::launch policy = jobs_ > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
        // A failed start would have consumed a function that owned the rows.
        encodings_.push_back(
            {&file,
             std::async(policy, [shared = std::make_shared<decltype(encode)>(std::move(encode))] { (*shared)(); })});
    }

    void finish_oldest_encoding() {
        Encoding oldest = std::move(encodings_.front());
        encodings_.pop_front();
        oldest.done.get();
        folder_.append(oldest.file->name, oldest.file->pending->take());
        if (oldest.file->is_closing) oldest.file->schema.reset();
    }

    void open(File& file, const Table& table) {
        ArrowSchema exported = batches_->schema(table);
        file = {table.file_stem + ".parquet", checked(arrow::ImportSchema(&exported)),
                std::make_shared<PendingBytes>()};
        file.writer = checked(parquet::arrow::FileWriter::Open(*file.schema, arrow::system_memory_pool(), file.pending,
                                                               properties_for(*file.schema)));
    }

    Folder& folder_;
    bool labels_;
    unsigned jobs_;
    std::optional<Batches> batches_;
    std::vector<File> files_;  // by table
    std::deque<Encoding> encodings_;
};

}  // namespace

std::unique_ptr<Format> make_parquet_format(Folder& folder, bool labels, unsigned jobs) {
    return std::make_unique<ParquetFormat>(folder, labels, jobs);
}

}  // namespace weft::output
