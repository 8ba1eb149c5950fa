// Perfetto's own protobuf format: a track for each stream, thread and CPU, slices for spans, instants for the rest, and
// arrows for messages.
#pragma once

#include <memory>
#include <vector>

#include "analysis/rules/pair.hpp"
#include "output/files/buffer.hpp"
#include "output/format.hpp"

namespace weft::output {

std::unique_ptr<Format> make_perfetto_format(Buffer& buffer, std::vector<analysis::Pair> pairs, bool labels,
                                             unsigned jobs);

}  // namespace weft::output
