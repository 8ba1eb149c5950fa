// Reads every field of every event through the public reader, and prints a sum so that none of it is optimized away.
#include <weft/reader.hpp>

#include <cinttypes>
#include <cstdio>

namespace {

std::uint64_t sum_of(const weft::FieldView& compound) {
    std::uint64_t sum = 0;
    for (const weft::FieldView field : compound) {
        if (field.kind() <= weft::FieldKind::floating_point) {
            sum += field.bits();
        } else if (field.kind() == weft::FieldKind::string) {
            sum += field.as<std::string_view>().size();
        } else if (field.kind() == weft::FieldKind::blob) {
            sum += field.bytes().size();
        } else {
            sum += sum_of(field);
        }
    }
    return sum;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    weft::Reader reader{argv[1]};
    std::uint64_t events = 0, sum = 0;
    for (const weft::EventView& event : reader) {
        ++events;
        sum += event.ns().value_or(0);
        if (const weft::FieldView context = event.common_context(); context.size() != 0) sum += sum_of(context);
        if (const weft::FieldView context = event.specific_context(); context.size() != 0) sum += sum_of(context);
        sum += sum_of(event.payload());
    }
    std::printf("%" PRIu64 " %" PRIu64 "\n", events, sum);
    return reader.has_errors() ? 1 : 0;
}
