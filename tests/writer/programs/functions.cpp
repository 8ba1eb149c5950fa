// Built with -finstrument-functions. With a folder as its argument, it traces just the call of outer().

#include <weft/functions.h>
#include <weft/writer.hpp>

extern "C" {
[[gnu::noinline]] void inner() {}
[[gnu::noinline]] void outer(const weft::Trace& trace) {
    inner();
    trace.record<weft::Event<"own", weft::Field<"note", std::string_view>>>("between");
    inner();
}
}

int main(int argc, char** argv) {
    const weft::Trace trace = argc > 1 ? weft::Trace{argv[1]} : weft::Trace{};
    if (argc > 1) weft_trace_functions(trace.handle());
    outer(trace);
    if (argc > 1) weft_trace_functions(nullptr);
}
