// Usage: bench_writer_join FOLDER PROCESSES
//
// Lets that many processes join one trace, one after the other. Each takes a stream id and records in a thread's stream
// too. Prints the median microseconds that this took in the first twentieth of them, and in the last.

#include <weft/writer.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>

namespace {

using Joined = weft::Event<"joined">;

double join(const char* folder, std::uint64_t rank) {
    const auto start = std::chrono::steady_clock::now();
    const weft::Trace trace{folder};
    trace.stream(rank).record<Joined>();
    trace.record<Joined>();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double median(std::span<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
    std::vector<double> times(argc == 3 ? std::stoul(argv[2]) : 0);
    std::array<int, 2> channel{};
    if (times.size() < 20 || pipe(channel.data()) != 0) {
        std::cerr << "usage: " << argv[0] << " FOLDER PROCESSES (20 or more)\n";
        return 2;
    }
    for (std::size_t rank = 0; rank < times.size(); ++rank) {
        double& time = times[rank];
        if (fork() == 0) {
            time = join(argv[1], rank);
            _exit(write(channel[1], &time, sizeof time) == sizeof time ? 0 : 1);
        }
        int status = 0;
        if (wait(&status) < 0 || status != 0 || read(channel[0], &time, sizeof time) != sizeof time) return 1;
    }
    const std::size_t part = times.size() / 20;
    std::cout << median(std::span{times}.first(part)) << ' ' << median(std::span{times}.last(part)) << '\n';
}
