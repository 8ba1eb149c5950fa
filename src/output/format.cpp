#include "output/format.hpp"

#include "reader/reader_impl.hpp"

namespace weft::output {

std::uint64_t write_all(Reader& reader, Format& format) {
    format.start(reader);
    std::uint64_t count = 0;
    for (const EventView& event : reader) {
        format.write(event);
        ++count;
    }
    format.finish();
    return count;
}

void note_conversion(const Reader& reader, Severity severity, std::string message, std::string hint) {
    reader.impl().catalog.problems.add(severity, Cause::conversion, std::move(message), std::move(hint));
}

}  // namespace weft::output
