// A table that is read batch by batch, and Arrow's C stream interface on top of that.
#pragma once

#include <memory>
#include <optional>

#include "output/arrow_abi.h"

namespace weft::output {

// What it returns is the caller's to release, and outlives it.
class BatchSource {
public:
    BatchSource() = default;
    BatchSource(const BatchSource&) = delete;
    BatchSource& operator=(const BatchSource&) = delete;
    virtual ~BatchSource() = default;

    virtual ArrowSchema schema() = 0;
    // None at the end. No batch is empty.
    virtual std::optional<ArrowArray> next() = 0;
};

// An exception of the source's becomes the stream's error, and stays that.
ArrowArrayStream arrow_stream(std::unique_ptr<BatchSource> source);

}  // namespace weft::output
