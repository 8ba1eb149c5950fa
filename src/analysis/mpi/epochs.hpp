// What the calls of one-sided communication depend on, other than fences, which are collective operations.
#pragma once

#include <map>

#include "analysis/mpi/call_log.hpp"

namespace weft::analysis {

// MPI may block in the call that opens an epoch, in an access, or in the call that closes it. So what an epoch needs
// goes to the first of its calls that ends after that has happened.
class Epochs {
public:
    explicit Epochs(CallLog& calls) : calls_(calls) {}

    // As a call begins that has this Action::epoch or Action::access.
    void begin(const Transfer& transfer, CallId call);
    // As it ends. `target_call` is the latest call of the peer.
    void end(const Transfer& transfer, CallId call, CallId target_call);

private:
    struct Key {
        std::uint32_t origin = 0;
        std::uint64_t window = 0;
        std::int32_t accessor = 0, target = 0;  // -1 for all

        auto operator<=>(const Key&) const = default;
    };
    struct Pair {
        CallId post = no_call, complete = no_call;  // that nobody has waited for yet
        bool awaits_post = false;
        bool is_locked = false, is_exclusive = false;
        std::uint64_t bytes = 0;  // accessed since they were last known to have arrived
    };
    struct Unlocks {
        CallId any = no_call, exclusive = no_call;  // the latest
    };
    struct Window {
        std::map<std::int32_t, Unlocks> unlocks;  // by target
        CallId unlock_of_all = no_call, exclusive_unlock = no_call;
    };

    static Key key_of(const Transfer& transfer);
    void depend_on_holders(const Key& key, bool is_exclusive, CallId call);

    CallLog& calls_;
    std::map<Key, Pair> pairs_;
    std::map<std::pair<std::uint32_t, std::uint64_t>, Window> windows_;  // by origin and id
};

}  // namespace weft::analysis
