// Built with -finstrument-functions. With a folder as its argument, it traces just the call of outer(). With
// a second argument, a child makes that call 10,000 times.

#include <weft/functions.h>
#include <weft/writer.hpp>

#include <sys/wait.h>
#include <unistd.h>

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
    if (argc > 2 && fork() != 0) return wait(nullptr) < 0 ? 1 : 0;
    for (int i = 0; i < (argc > 2 ? 10'000 : 1); ++i) outer(trace);
    if (argc > 1) weft_trace_functions(nullptr);
}
