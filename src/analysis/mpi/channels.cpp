#include "analysis/mpi/channels.hpp"

#include <algorithm>

namespace weft::analysis {
namespace {

// Threads take their numbers in another order than their events' times, but not by more than this.
constexpr std::int64_t most_disorder = 64;

// The numbers wrap around.
std::int64_t numbers_between(std::uint32_t from, std::uint32_t to) { return static_cast<std::int32_t>(to - from); }

}  // namespace

std::size_t Channels::RouteHash::operator()(const Route& route) const {
    const MixingHash mix;
    return mix(mix(mix(seed + pair_key(route.from, route.to)) + pair_key(route.origin, route.tag)) +
               route.communicator);
}

std::uint64_t Channels::send(const Route& route, const Moment& moment, std::uint64_t bytes, Ordinal place,
                             MessageLinks::Send send) {
    const End end{moment, bytes, ++last_id_, send.calls, place, send.mode, send.is_pending};
    if (moment.is_selected) observer_.sent({end.id, route, bytes, moment});
    if (send.is_pending) links_.expect(end.id);
    meet(route, end);
    return end.id;
}

void Channels::unsend(const Route& route) {
    const auto channel = channels_.find(route);
    if (channel == channels_.end() || channel->second.sends.empty()) return;
    std::list<End>& sends = channel.value().sends;
    End& last = sends.back();
    if (last.moment.is_selected) observer_.unsent(route, last.count == 1 ? last.bytes : 0);
    if (--last.count != 0) return;
    if (last.is_pending) links_.forget(last.id);
    sends.pop_back();
    --kept_;
    if (sends.empty() && channel->second.receipts.empty()) channels_.erase(channel);
}

void Channels::receive(const Receipt& receipt) {
    const Route& route = receipt.route;
    if (!receipt.is_probe) {
        return meet(route, {.moment = receipt.moment,
                            .calls = receipt.calls,
                            .place = receipt.place,
                            .is_send = false,
                            .is_seen = receipt.is_seen});
    }
    const auto channel = channels_.find(route);
    const End* next =
        channel != channels_.end() && !channel->second.sends.empty() ? &channel->second.sends.front() : nullptr;
    if (next != nullptr && next->is_seen && !next->place.follows_loss && !receipt.place.follows_loss) {
        links_.probe(route.origin, receipt.calls.completion, next->calls.start);
    } else {
        links_.lose(route.origin, receipt.calls.completion);
    }
}

void Channels::meet(const Route& route, const End& end) {
    if (end.place.number == 0 && end.place.follows_loss) return give_up(route, end);
    const auto channel = channels_.find(route);
    if (channel == channels_.end()) return keep(route, end);
    std::optional<End> partner = take_partner(route, channel.value().of_kind(!end.is_send), end);
    if (channel->second.sends.empty() && channel->second.receipts.empty()) channels_.erase(channel);
    if (!partner) return keep(route, end);
    end.is_send ? match(route, end, *partner) : match(route, *partner, end);
}

// By their numbers if both have one, and otherwise by their order, which takes that neither follows a loss. Those that
// are passed over have lost their partners.
std::optional<Channels::End> Channels::take_partner(const Route& route, std::list<End>& others, const End& end) {
    for (auto other = others.begin(); other != others.end();) {
        const bool has_numbers = end.place.number != 0 && other->place.number != 0;
        if (!has_numbers && !end.place.follows_loss && !other->place.follows_loss) return take_one(others, other);
        const std::int64_t ahead = has_numbers ? numbers_between(other->place.number, end.place.number) : 0;
        if (end.place.number == 0 || ahead < 0) break;
        if (has_numbers && ahead == 0) return take_one(others, other);
        if (has_numbers && ahead <= most_disorder && other->count == 1) {
            ++other;
            continue;
        }
        const bool is_last = other->count == 1;
        give_up(route, take_one(others, is_last ? other++ : other));
    }
    return std::nullopt;
}

Channels::End Channels::take_one(std::list<End>& ends, std::list<End>::iterator end) {
    if (end->count == 1) {
        End taken = *end;
        ends.erase(end);
        --kept_;
        return taken;
    }
    End first = *end;
    first.count = 1;
    --end->count;
    if (end->place.number != 0) ++end->place.number;
    return first;
}

void Channels::keep(const Route& route, End end) {
    if (kept_ >= limit_) [[unlikely]] {
        has_overflowed_ = true;
        unlink(route, end);
        end.is_seen = false;
        // Even a count takes room for each route.
        if (kept_ >= 2 * limit_ && !channels_.contains(route)) return give_up(route, end);
    }
    std::list<End>& ends = channels_[route].of_kind(end.is_send);
    if (End* last = ends.empty() ? nullptr : &ends.back(); last != nullptr && !end.is_seen && !last->is_seen) {
        const std::uint64_t next_number = last->place.number != 0 ? last->place.number + last->count : 0;
        if (next_number == end.place.number && last->place.follows_loss == end.place.follows_loss &&
            last->moment.is_selected == end.moment.is_selected) {
            ++last->count;
            return;
        }
    }
    auto place = ends.end();
    for (std::int64_t passed = 0; place != ends.begin() && passed < most_disorder; ++passed, --place) {
        const std::uint32_t before = std::prev(place)->place.number;
        if (before == 0 || end.place.number == 0 || numbers_between(before, end.place.number) >= 0) break;
    }
    ends.insert(place, end);
    ++kept_;
}

void Channels::match(const Route& route, const End& send, End receipt) {
    if (send.is_seen && receipt.is_seen) {
        const Range& range = ranges_[route.origin];
        const auto [first_ns, last_ns] = std::minmax(send.moment.ns, receipt.moment.ns);
        const bool is_shown =
            send.moment.is_chosen && receipt.moment.is_chosen && first_ns <= range.high && last_ns >= range.low;
        if (is_shown || send.moment.is_selected || receipt.moment.is_selected)
            observer_.matched({send.id, route, send.bytes, send.moment, receipt.moment, is_shown});
    } else if (send.moment.is_selected) {
        observer_.matched_unseen(route);
    }
    if (!send.is_seen) return unlink(route, receipt);
    links_.match(route.origin, send.id, send.bytes, {send.calls, send.mode, send.is_pending}, receipt.calls);
}

// A receive has waited for its send, whenever that was.
void Channels::unlink(const Route& route, End& end) {
    if (end.is_pending) links_.forget(end.id);
    if (!end.is_send) links_.lose(route.origin, end.calls.completion);
    end.calls = {};
    end.is_pending = false;
}

void Channels::give_up(const Route& route, End end) {
    if (end.moment.is_selected)
        observer_.unmatched(
            {end.is_send ? Unmatched::Kind::send : Unmatched::Kind::receive, route, end.count, end.moment.ns});
    unlink(route, end);
}

void Channels::finish() {
    std::vector<Route> routes;
    for (const auto& entry : channels_) routes.push_back(entry.first);
    std::ranges::sort(routes);
    for (const Route& route : routes) {
        for (const bool is_send : {true, false}) {
            for (End& end : channels_.at(route).of_kind(is_send)) give_up(route, end);
        }
    }
    channels_.clear();
}

}  // namespace weft::analysis
