// The events that Weft's MPI library would record, from a list of calls.
#pragma once

#include "reader/scripted_trace.hpp"

namespace weft::test {

// A rank's events may be added in any order. Those with one time keep theirs.
class ScriptedJob {
public:
    using Fields = std::vector<ScriptedEvent::Field>;
    enum Pattern : int { all_to_all, one_to_all, all_to_one, prefix };

    static Fields envelope(int peer, int tag, int request = 0, int bytes = 8);

    ScriptedJob& event(int rank, std::uint64_t ns, const std::string& name, const Fields& fields);
    ScriptedJob& enter(int rank, std::uint64_t ns, const std::string& call);
    ScriptedJob& leave(int rank, std::uint64_t ns, const std::string& call);
    ScriptedJob& complete(int rank, std::uint64_t ns, int from, int tag, int request);

    // Whole calls. Those with one time take none.
    ScriptedJob& send(int rank, std::uint64_t ns, int to, int tag, int bytes = 8);
    ScriptedJob& post(int rank, std::uint64_t ns, int from, int tag, int request);
    ScriptedJob& receive(int rank, std::uint64_t begin_ns, std::uint64_t end_ns, int from, int tag);
    ScriptedJob& wait(int rank, std::uint64_t begin_ns, std::uint64_t end_ns, int from, int tag, int request);
    ScriptedJob& collective(int rank, std::uint64_t begin_ns, std::uint64_t end_ns, const std::string& call,
                            int sequence, Pattern pattern, int root);

    Files files(const std::string& folder = {}) const;

private:
    std::vector<ScriptedEvent> events_;
};

// Three ranks, of which rank 1 sends to rank 0 50 ms late, and so is late to a collective too. Mended, it
// sends it 47 ms sooner.
ScriptedJob late_rank(bool is_mended = false);

}  // namespace weft::test
