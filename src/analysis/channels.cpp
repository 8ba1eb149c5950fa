#include "analysis/channels.hpp"

#include <algorithm>
#include <queue>

namespace weft::analysis {

std::size_t Channels::RouteHash::operator()(const Route& route) const {
    const MixingHash mix;
    return mix(mix(mix(seed + pair_key(route.from, route.to)) + pair_key(route.trace_index, route.tag)) +
               route.communicator);
}

void Channels::send(const Route& route, const Moment& moment, std::uint64_t bytes, SharedCall call) {
    End end{moment, bytes, ++last_id_, std::move(call)};
    observer_.sent({end.id, route, bytes, moment});
    const auto channel = channels_.find(route);
    if (channel == channels_.end() || channel->second.holds_sends) return keep(route, true, std::move(end));
    match(route, std::move(end), take_first(channel));
}

void Channels::unsend(const Route& route) {
    const auto channel = channels_.find(route);
    if (channel == channels_.end() || !channel->second.holds_sends) return;
    std::list<End>& ends = channel.value().ends;
    observer_.unsent(route, ends.back().count == 1 ? ends.back().bytes : 0);
    ends.splice(ends.begin(), ends, std::prev(ends.end()));
    take_first(channel);
}

void Channels::receive(Receipt receipt) {
    const Route& route = receipt.route;
    const auto channel = channels_.find(route);
    const bool has_send = channel != channels_.end() && channel->second.holds_sends;
    End end{.moment = receipt.moment,
            .call = std::move(receipt.call),
            .posted_ns = receipt.posted_ns,
            .is_seen = receipt.is_seen};
    if (receipt.is_probe) {
        const End* next = has_send ? &channel->second.ends.front() : nullptr;
        if (next != nullptr && next->is_seen && end.call)
            end.call->needs(route.sender(), next->moment.ns, Wait::Kind::late_sender);
        waits_.release(end.call);
    } else if (has_send) {
        match(route, take_first(channel), std::move(end));
    } else if (receipt.may_precede_send || !receipt.is_seen) {
        keep(route, false, std::move(end));
    } else {
        observer_.unmatched({Unmatched::Kind::receive, route, 1, end.moment.ns});
        waits_.release(end.call);
    }
}

void Channels::keep(const Route& route, bool is_send, End end) {
    if (kept_ >= limit_) [[unlikely]] {
        has_overflowed_ = true;
        waits_.release(end.call);
        end.is_seen = false;
        // Even a count takes room for each route.
        if (kept_ >= 2 * limit_ && !channels_.contains(route))
            return observer_.unmatched(
                {is_send ? Unmatched::Kind::send : Unmatched::Kind::receive, route, 1, end.moment.ns});
    }
    Channel& channel = channels_[route];
    channel.holds_sends = is_send;
    if (!end.is_seen && !channel.ends.empty() && !channel.ends.back().is_seen) {
        ++channel.ends.back().count;
        return;
    }
    channel.ends.push_back(std::move(end));
    ++kept_;
}

Channels::End Channels::take_first(Map::iterator channel) {
    std::list<End>& ends = channel.value().ends;
    if (--ends.front().count != 0) return ends.front();
    End first = std::move(ends.front());
    ends.pop_front();
    --kept_;
    if (ends.empty()) channels_.erase(channel);
    return first;
}

void Channels::match(const Route& route, End send, End receipt) {
    if (send.is_seen && receipt.is_seen) {
        observer_.matched({send.id, route, send.bytes, send.moment, receipt.moment});
        if (receipt.call) receipt.call->needs(route.sender(), send.moment.ns, Wait::Kind::late_sender);
        if (send.call) send.call->needs(route.receiver(), receipt.posted_ns, Wait::Kind::late_receiver);
    } else {
        observer_.matched_unseen(route);
    }
    waits_.release(send.call);
    waits_.release(receipt.call);
}

void Channels::finish() {
    std::vector<Route> routes;
    for (const auto& entry : channels_) routes.push_back(entry.first);
    std::ranges::sort(routes);
    for (const Route& route : routes) {
        Channel& channel = channels_.at(route);
        Unmatched rest{channel.holds_sends ? Unmatched::Kind::send : Unmatched::Kind::receive, route, 0,
                       channel.ends.front().moment.ns};
        for (End& end : channel.ends) {
            rest.count += end.count;
            waits_.release(end.call);
        }
        observer_.unmatched(rest);
    }
    channels_.clear();
}

Posts::Ticket Posts::post(std::size_t stream_index, const Route& wanted, Int128 ns) {
    // One receive that is never completed could hold back all later ones.
    if (kept_++ >= limit_) [[unlikely]] {
        has_overflowed_ = true;
        while (!held_.empty()) release(*held_.begin());
    }
    const Ticket ticket{posted_++, stream_index};
    Thread& thread = threads_[stream_index];
    thread.posts.emplace_hint(thread.posts.end(), ticket, Post{wanted, ns});
    thread.by_route.emplace(wanted, ticket);
    return ticket;
}

std::optional<Posts::Ticket> Posts::last_obstacle(Ticket ticket, Route route) const {
    const Thread& thread = threads_[ticket.stream_index];
    std::optional<Ticket> last;
    if (thread.posts.begin()->first == ticket) return last;
    for (const std::int32_t from : {route.from, -1}) {
        for (const std::int32_t tag : {route.tag, -1}) {
            const Route wanted{route.trace_index, from, route.to, tag, route.communicator};
            const auto after = thread.by_route.lower_bound({wanted, ticket});
            if (after == thread.by_route.begin()) continue;
            const auto& [theirs, earlier] = *std::prev(after);
            if (theirs == wanted) last = std::max(last.value_or(earlier), earlier);
        }
    }
    return last;
}

void Posts::complete(Ticket ticket, Receipt receipt) {
    Post& post = post_of(ticket);
    const std::optional<Ticket> obstacle = last_obstacle(ticket, receipt.route);
    receipt.posted_ns = post.ns;
    post.receipt = std::move(receipt);
    if (!obstacle) return release(ticket);
    // Those that were let go for lack of room are still listed.
    std::vector<Ticket>& holds = post_of(*obstacle).holds;
    if (held_.empty()) holds.clear();
    holds.push_back(ticket);
    held_.insert(ticket);
}

void Posts::cancel(Ticket ticket) { release(ticket); }

// Then those that it has held back, the oldest first, unless there is another obstacle.
void Posts::release(Ticket ticket) {
    Thread& thread = threads_[ticket.stream_index];
    std::priority_queue<Ticket, std::vector<Ticket>, std::greater<>> freed;
    const auto pass_on = [&](Ticket next) {
        Post post = std::move(thread.posts.extract(next).mapped());
        thread.by_route.erase({post.wanted, next});
        held_.erase(next);
        --kept_;
        if (post.receipt) channels_.receive(std::move(*post.receipt));
        for (const Ticket later : post.holds) freed.push(later);
    };
    for (pass_on(ticket); !freed.empty();) {
        const Ticket next = freed.top();
        freed.pop();
        const auto post = thread.posts.find(next);
        if (post == thread.posts.end()) continue;
        if (const std::optional<Ticket> obstacle = last_obstacle(next, post->second.receipt->route)) {
            post_of(*obstacle).holds.push_back(next);
        } else {
            pass_on(next);
        }
    }
}

// The oldest post is never one that is held back. One that has held back another for its very route has had a message.
void Posts::finish() {
    for (Thread& thread : threads_) {
        while (!thread.posts.empty()) {
            auto& [ticket, post] = *thread.posts.begin();
            if (!post.holds.empty() && post.wanted.from >= 0 && post.wanted.tag >= 0) {
                post.receipt = Receipt{.route = post.wanted, .moment = {post.ns}, .is_seen = false};
            } else {
                observer_.unmatched({Unmatched::Kind::pending, post.wanted, 1, post.ns});
            }
            release(ticket);
        }
    }
}

}  // namespace weft::analysis
