#include <weft/writer.hpp>

#include "harness.h"

namespace {

using Send = weft::Event<"send", weft::Field<"peer", std::int32_t>, weft::Field<"bytes", std::uint64_t>,
                         weft::Field<"note", std::string_view>>;

weft::Trace trace;
weft::Stream stream;
bool uses_thread_stream = false;

void record(const auto& target, std::uint64_t first, std::uint64_t count, const char* note) {
    for (std::uint64_t i = first; i < first + count; ++i)
        target.template record<Send>(static_cast<std::int32_t>(i), i, note);
}

}  // namespace

void bench_open(const char* folder, const char* variant) {
    const std::string_view name = variant;
    weft::TraceOptions options{.record_order = name == "order"};
    if (name == "cycles") options.clock = weft::TraceOptions::Clock::cycle_counter;
    if (name == "buffered") options.buffering = weft::TraceOptions::Buffering::buffered;
    trace = weft::Trace{folder, options};
    uses_thread_stream = name == "thread";
    if (!uses_thread_stream) stream = trace.stream(0);
}

void bench_record(uint64_t first, uint64_t count, const char* note) {
    uses_thread_stream ? record(trace, first, count, note) : record(stream, first, count, note);
}

void bench_close() {
    stream = {};
    trace = {};
}
