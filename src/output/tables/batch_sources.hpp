// The tables that a reader's selected events make. docs/python.md has their columns. The reader must outlive each.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <string_view>
#include <vector>

#include "analysis/rules/pair.hpp"
#include "output/tables/arrow_stream.hpp"

namespace weft::output {

// The events of one name, with a column for each field. Throws std::out_of_range, with a suggestion, if no class has
// it.
std::unique_ptr<BatchSource> make_event_table(Reader& reader, std::string_view name, bool labels);
// Events of any name, with their contexts and fields as JSON.
std::unique_ptr<BatchSource> make_mixed_table(Reader& reader, bool labels);
// Throws std::invalid_argument for a pair that does not fit the traces.
std::unique_ptr<BatchSource> make_span_table(Reader& reader, const std::vector<analysis::Pair>& pairs);

}  // namespace weft::output
