// Measures how far each host's clock is from that of rank 0, and writes that into the trace's environment.
//
// The ranks of a host share one clock, so one of them measures for all. Separate measurements would differ by more
// than a message between them takes.
#pragma once

#include <weft/rank.h>

#include <cstdint>
#include <string>
#include <vector>

#include "library.hpp"

namespace weft::mpi {

// Every rank of the job must make one, and must call measure_end().
class Clocks {
public:
    // Measures, and shifts this process's clock by the result if it still can.
    explicit Clocks(const weft_rank& self);
    void measure_end();

    // At `time_ns` by a host's own clock, that of rank 0 was `offset_ns` ahead, give or take `error_ns`.
    struct Measurement {
        std::int64_t time_ns = 0, offset_ns = 0, error_ns = 0;
    };

private:
    // Ranks whose events have the same times: those of a host that have shifted their clocks, or those that have not.
    struct Group {
        std::size_t host;
        std::int64_t shift_ns;
        int first_rank;
        std::string ranks;
    };

    // Only the first rank of each host takes part. Rank 0 gets the results.
    std::vector<Measurement> measure() const;
    void form_groups(std::int64_t shift_ns);
    void publish(const std::vector<Measurement>& by_host, const std::string& moment) const;

    weft_trace* trace_;
    weft_clock clock_{};  // without the shift
    MPI_Comm comm_ = MPI_COMM_NULL;
    int rank_ = 0;
    int leader_ = 0;  // the first rank of this host

    // Rank 0 alone has these.
    std::vector<int> leaders_;        // by host
    std::vector<std::size_t> hosts_;  // by rank
    std::vector<Group> groups_;
};

}  // namespace weft::mpi
