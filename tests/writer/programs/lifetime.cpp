// Records before, in and after main(), into WEFT_FOLDER. With an argument, it first replaces itself with exec().

#include <weft/writer.hpp>

#include <unistd.h>

#include <cstdlib>

namespace {

// The C interface's handles outlive everything, so this can record after `trace` is destroyed.
weft_trace* handle = nullptr;
struct Last {
    ~Last() {
        const weft_event description{"after the trace", nullptr, 0, WEFT_LEVEL_INFO, 0, 0};
        weft_record_values(weft_thread_stream(handle), weft_declare(&description, nullptr), nullptr, 0, nullptr);
    }
} const last;

const weft::Trace trace{"unused"};

struct Static {
    Static() { trace.record<weft::Event<"constructor">>(); }
    ~Static() { trace.record<weft::Event<"destructor">>(); }
} const object;

}  // namespace

int main(int argc, char** argv) {
    handle = trace.handle();
    trace.record<weft::Event<"main">>();
    if (argc > 1) {
        execl(argv[0], argv[0], nullptr);
        return 1;
    }
    return std::atexit([] { trace.record<weft::Event<"atexit">>(); });
}
