// A first reading of all locations: which messages can be paired, and whether the ranks' clocks agree.
#pragma once

#include "import/otf2/clocks.hpp"
#include "import/otf2/records.hpp"

namespace weft::import::otf2 {

class Survey {
public:
    explicit Survey(const Definitions& definitions) : definitions_(definitions) {}

    void add(const Records& records, std::int32_t rank);

    // A tracer may record only one end of some messages. Later ones on their route would be paired with the wrong ends.
    bool can_pair(const Record& receive, std::int32_t rank) const;
    // Calls that pass a message without a record of it.
    std::uint64_t silent_calls() const { return silent_calls_; }
    ClockOffsets clock_offsets() const;

private:
    static constexpr std::size_t most_compared = 200;  // of each route's messages and each communicator's operations

    struct Times {
        std::uint64_t begin_ns = 0, end_ns = 0;
    };
    struct Ends {
        std::uint64_t sends = 0, receives = 0;
        std::vector<std::uint64_t> first_sends_ns;
        std::vector<Times> first_receives;  // of their calls
    };

    analysis::Route route_of(const Record& message, std::int32_t rank) const;
    void note_silent_call(std::int32_t rank, std::uint64_t ns);
    std::uint64_t doubtful_from_ns(const analysis::Route& route, const Ends& ends) const;

    const Definitions& definitions_;
    std::map<analysis::Route, Ends> routes_;
    std::map<std::int32_t, std::uint64_t> first_silent_ns_;  // by rank
    std::uint64_t silent_calls_ = 0;
    // By communicator and rank, the operations that nobody leaves before all have arrived.
    std::map<std::uint32_t, std::map<std::int32_t, std::vector<Times>>> barriers_;
};

}  // namespace weft::import::otf2
