#include "analysis/mpi/waits.hpp"

#include <algorithm>

#include "analysis/flat_map.hpp"

namespace weft::analysis {
namespace {

// For what lies before these, a late rank is itself taken to be the cause.
constexpr std::size_t remembered_waits = 256;

// It is nearly always one of the last, and the others are not in the cache.
template <class Stretches>
auto first_after(const Stretches& stretches, Int128 ns) {
    const auto is_before = [ns](const auto& stretch) { return stretch.end_ns <= ns; };
    const std::ptrdiff_t all = std::ssize(stretches);
    std::ptrdiff_t last = 1;
    while (last < all && !is_before(stretches.end()[-last])) last *= 2;
    return std::partition_point(stretches.end() - std::min(last, all), stretches.end(), is_before);
}

std::uint64_t key_of(Rank rank) { return pair_key(rank.origin, rank.number); }

}  // namespace

SharedCall follow(const MpiCall& call) {
    return std::make_shared<WaitingCall>(
        WaitingCall{.wait = {.rank = call.rank, .call = call.name, .begin_ns = call.begin_ns, .end_ns = call.begin_ns},
                    .is_chosen = call.is_chosen});
}

void WaitFinder::release(SharedCall& call) {
    if (call.use_count() == 1 && !call->is_unknown) settle(*call);
    call.reset();
}

// While the late rank was waiting too, the blame goes to whoever caused that.
void WaitFinder::settle(const WaitingCall& call) {
    // A send that has returned before its receive was posted did not need that.
    if (call.wait.kind == Wait::Kind::late_receiver && call.wait.end_ns > call.exit_ns) return;
    // Clocks that disagree may put the other's call after the end of this one.
    const Int128 end_ns = std::min(call.wait.end_ns, call.exit_ns);
    if (end_ns <= call.wait.begin_ns) return;

    std::deque<Stretch>& own = recent_[key_of(call.wait.rank)];
    Wait part = call.wait;
    part.end_ns = part.begin_ns;
    const auto report = [&] {
        if (part.end_ns == part.begin_ns) return;
        if (call.is_chosen) show(part);
        const auto place = first_after(own, part.begin_ns);
        if (place == own.end() || part.end_ns <= place->begin_ns)
            own.insert(place, {part.begin_ns, part.end_ns, part.cause});
        if (own.size() > remembered_waits) own.pop_front();
        part.begin_ns = part.end_ns;
    };
    const auto blame = [&](Rank cause, Int128 until_ns) {
        if (until_ns <= part.end_ns) return;
        if (cause != part.cause) report();
        part.cause = cause;
        part.end_ns = until_ns;
    };

    const std::deque<Stretch>& theirs = recent_[key_of(part.late)];
    for (auto stretch = first_after(theirs, part.begin_ns); stretch != theirs.end() && stretch->begin_ns < end_ns;
         ++stretch) {
        blame(part.late, stretch->begin_ns);
        blame(stretch->cause == part.rank ? part.late : stretch->cause, std::min(stretch->end_ns, end_ns));
    }
    blame(part.late, end_ns);
    report();
}

void WaitFinder::show(Wait wait) {
    const Range& range = ranges_[wait.rank.origin];
    wait.begins_in_range = wait.begin_ns >= range.low;
    wait.begin_ns = std::max(wait.begin_ns, range.low);
    wait.end_ns = std::min(wait.end_ns, range.high);
    // One that begins on the range's last nanosecond is counted there.
    if (wait.begin_ns < wait.end_ns || (wait.begin_ns == wait.end_ns && wait.begins_in_range)) observer_.waited(wait);
}

void Collectives::arrive(const Participation& part, Int128 ns) {
    if (part.pattern >= Pattern::other) return;
    Operation& operation = operations_[{part.rank.origin, part.communicator, part.sequence}];
    ++operation.inside;
    if (part.pattern == Pattern::one_to_all && part.rank.number != part.root) return;
    // An earlier arrival matters only to those who need it and not this one.
    std::vector<Arrival>& arrivals = operation.arrivals;
    while (!arrivals.empty() && (part.pattern != Pattern::prefix || arrivals.back().member >= part.member))
        arrivals.pop_back();
    arrivals.push_back({part.rank, part.member, ns});
}

void Collectives::leave(const Participation& part, WaitingCall* call) {
    const auto found = operations_.find({part.rank.origin, part.communicator, part.sequence});
    if (part.pattern >= Pattern::other || found == operations_.end()) return;
    const std::vector<Arrival>& arrivals = found->second.arrivals;
    const auto end = std::partition_point(arrivals.begin(), arrivals.end(), [&](const Arrival& other) {
        return part.pattern != Pattern::prefix || other.member < part.member;
    });
    const bool needs_others = part.pattern != Pattern::all_to_one || part.rank.number == part.root;
    if (call != nullptr && needs_others && end != arrivals.begin())
        call->needs(end[-1].rank, end[-1].ns, Wait::Kind::collective);
    if (--found->second.inside == 0) operations_.erase(found);
}

}  // namespace weft::analysis
