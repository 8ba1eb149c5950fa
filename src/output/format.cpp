#include "output/format.hpp"

#include "reader/pass.hpp"

namespace weft::output {

std::uint64_t Format::write_events(Reader& reader) {
    std::uint64_t count = 0;
    for (const EventView& event : reader) {
        write(event);
        ++count;
    }
    return count;
}

std::uint64_t write_all(Reader& reader, Format& format) {
    format.start(reader);
    const std::uint64_t count = format.write_events(reader);
    format.finish();
    return count;
}

void note_conversion(const Reader& reader, Severity severity, std::string message, std::string hint) {
    pass_of(reader).problems().add(severity, Cause::conversion, std::move(message), std::move(hint));
}

}  // namespace weft::output
