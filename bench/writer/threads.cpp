// Usage: PROGRAM FOLDER THREADS EVENTS. Each thread records that many; prints the events in a second of wall time.
#include <weft/writer.hpp>

#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

using Send = weft::Event<"send", weft::Field<"peer", std::int32_t>, weft::Field<"bytes", std::uint64_t>,
                         weft::Field<"note", std::string_view>>;

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const weft::Trace trace{argv[1]};
    const std::uint64_t count = std::stoull(argv[2]), events = std::stoull(argv[3]);
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
        thread = std::jthread{[&] {
            for (std::uint64_t i = 0; i < events; ++i) trace.record<Send>(static_cast<std::int32_t>(i), i, "halo");
        }};
    }
    threads.clear();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("%f\n", static_cast<double>(count * events) / taken.count());
}
