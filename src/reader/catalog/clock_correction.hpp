// Corrects the offset and drift between the clocks of an MPI job's hosts, by the measurements that the trace's
// environment holds. docs/mpi.md gives their form.
#pragma once

#include <weft/detail/layout.hpp>
#include <weft/reader.hpp>

#include <map>
#include <string>
#include <vector>

#include "reader/problem_log.hpp"

namespace weft::reader {

class ClockCorrections {
public:
    // A measurement that makes no sense is reported, and left out.
    ClockCorrections(const Schema& schema, const std::string& metadata_path, ProblemLog& problems);

    bool empty() const { return spans_.empty(); }
    // For a timeline at one gigahertz.
    void apply(std::int64_t rank, detail::Timeline& timeline) const;

private:
    // The first and the last measurement of some ranks.
    struct Line {
        std::int64_t first_at = 0, first_add = 0, last_at = 0, last_add = 0;
    };
    struct Span {
        std::int64_t last_rank;
        Line line;
    };

    bool add(const std::string& ranks, const Line& line);

    std::map<std::int64_t, Span> spans_;  // by first rank; no two overlap
};

// Whether the shift's folder is this one, or holds it.
bool applies_to(const ClockShift& shift, const std::filesystem::path& folder);
void apply(const ClockShift& shift, detail::Timeline& timeline);

}  // namespace weft::reader
