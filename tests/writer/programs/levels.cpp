// Usage: levels FOLDER [COUNT]. Records four events of different names and levels, COUNT times over.

#include <weft/writer.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    using weft::EventAt, weft::Level;
    const weft::DynamicEvent dynamic{"io:read", {}, Level::notice};
    const weft::Trace trace{argv[1]};
    for (int count = argc > 2 ? std::stoi(argv[2]) : 1; count > 0; --count) {
        trace.record<EventAt<Level::error, "mpi:abort">>();
        trace.record<EventAt<Level::info, "mpi:send">>();
        trace.record<EventAt<Level::debug, "mpi:test">>();
        trace.record(dynamic, {});
    }
} catch (const weft::WriteError& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
