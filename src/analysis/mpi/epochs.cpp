#include "analysis/mpi/epochs.hpp"

#include <utility>

namespace weft::analysis {
namespace {

bool is_of_target(const Transfer& transfer) {
    return transfer.action == Action::epoch && (transfer.step == EpochStep::post || transfer.step == EpochStep::wait);
}

}  // namespace

Epochs::Key Epochs::key_of(const Transfer& transfer) {
    Key key{transfer.rank.origin, transfer.communicator, transfer.rank.number, transfer.peer};
    if (is_of_target(transfer)) std::swap(key.accessor, key.target);
    return key;
}

void Epochs::begin(const Transfer& transfer, CallId call) {
    const Key key = key_of(transfer);
    Pair& pair = pairs_[key];
    if (transfer.action == Action::access) {
        pair.bytes += transfer.amount;
        return;
    }
    switch (transfer.step) {
        case EpochStep::post: pair.post = call; break;
        case EpochStep::start: pair.awaits_post = true; break;
        case EpochStep::complete: pair.complete = call; break;
        case EpochStep::lock_exclusive:
        case EpochStep::lock_shared:
            pair.is_locked = true;
            pair.is_exclusive = transfer.step == EpochStep::lock_exclusive;
            break;
        default: break;
    }
    if (transfer.step != EpochStep::unlock) return;
    Window& window = windows_[{key.origin, key.window}];
    (key.target < 0 ? window.unlock_of_all : window.unlocks[key.target].any) = call;
    if (pair.is_exclusive) window.unlocks[key.target].exclusive = window.exclusive_unlock = call;
}

void Epochs::end(const Transfer& transfer, CallId call, CallId target_call) {
    CallGraph& graph = *calls_.graph(transfer.rank.origin);
    const Key key = key_of(transfer);
    Pair& pair = pairs_[key];
    const auto is = [&](EpochStep step) { return transfer.action == Action::epoch && transfer.step == step; };
    if (is_of_target(transfer)) {
        if (is(EpochStep::wait))
            graph.depend(call, std::exchange(pair.complete, no_call), Wait::Kind::one_sided,
                         Dependency::Strength::certain);
        return;
    }
    if (pair.awaits_post && pair.post != no_call) {
        graph.depend(call, std::exchange(pair.post, no_call), Wait::Kind::one_sided, Dependency::Strength::certain);
        pair.awaits_post = false;
    }
    if (pair.is_locked) depend_on_holders(key, pair.is_exclusive, call);
    // Without hardware that does it, the target serves an access only while it is in MPI itself.
    graph.depend(call, target_call, Wait::Kind::one_sided, Dependency::Strength::possible, pair.bytes);
    if (is(EpochStep::complete) || is(EpochStep::unlock) || is(EpochStep::flush)) pair.bytes = 0;
    if (is(EpochStep::unlock)) pair.is_locked = false;
}

// The order in which ranks get a lock is not fixed, so only a release during the call is a dependency.
void Epochs::depend_on_holders(const Key& key, bool is_exclusive, CallId call) {
    CallGraph& graph = *calls_.graph(key.origin);
    Window& window = windows_[{key.origin, key.window}];
    const auto depend_on = [&](CallId unlock) {
        if (unlock != no_call && graph.calls[unlock].entry_ns > graph.calls[call].entry_ns)
            graph.depend(call, unlock, Wait::Kind::one_sided, Dependency::Strength::in_time);
    };
    if (key.target < 0) return depend_on(window.exclusive_unlock);
    const Unlocks& unlocks = window.unlocks[key.target];
    depend_on(is_exclusive ? unlocks.any : unlocks.exclusive);
    if (is_exclusive) depend_on(window.unlock_of_all);
}

}  // namespace weft::analysis
