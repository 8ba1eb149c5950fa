#include "analysis/channels.hpp"

#include <queue>

namespace weft::analysis {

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
    std::list<End>& ends = channel->second.ends;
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
    std::list<End>& ends = channel->second.ends;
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
    for (auto& [route, channel] : channels_) {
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
    if (posts_.size() >= limit_) [[unlikely]] {
        has_overflowed_ = true;
        while (!held_.empty()) release(*held_.begin());
    }
    const Ticket ticket = next_ticket_++;
    posts_.emplace_hint(posts_.end(), ticket, Post{stream_index, wanted, ns});
    by_route_.emplace(stream_index, wanted, ticket);
    return ticket;
}

std::optional<Posts::Ticket> Posts::last_obstacle(Ticket ticket, const Post& post, Route route) const {
    std::optional<Ticket> last;
    if (posts_.begin()->first == ticket) return last;
    for (const std::int32_t from : {route.from, -1}) {
        for (const std::int32_t tag : {route.tag, -1}) {
            const Route wanted{route.trace_index, from, route.to, tag, route.communicator};
            const auto after = by_route_.lower_bound({post.stream_index, wanted, ticket});
            if (after == by_route_.begin()) continue;
            const auto& [stream_index, theirs, earlier] = *std::prev(after);
            if (stream_index == post.stream_index && theirs == wanted) last = std::max(last.value_or(0), earlier);
        }
    }
    return last;
}

void Posts::complete(Ticket ticket, Receipt receipt) {
    Post& post = posts_.at(ticket);
    const std::optional<Ticket> obstacle = last_obstacle(ticket, post, receipt.route);
    receipt.posted_ns = post.ns;
    post.receipt = std::move(receipt);
    if (!obstacle) return release(ticket);
    // Those that were let go for lack of room are still listed.
    std::vector<Ticket>& holds = posts_.at(*obstacle).holds;
    if (held_.empty()) holds.clear();
    holds.push_back(ticket);
    held_.insert(ticket);
}

void Posts::cancel(Ticket ticket) { release(ticket); }

// Then those that it has held back, the oldest first, unless there is another obstacle.
void Posts::release(Ticket ticket) {
    std::priority_queue<Ticket, std::vector<Ticket>, std::greater<>> freed;
    const auto pass_on = [&](Ticket next) {
        Post post = std::move(posts_.extract(next).mapped());
        by_route_.erase({post.stream_index, post.wanted, next});
        held_.erase(next);
        if (post.receipt) channels_.receive(std::move(*post.receipt));
        for (const Ticket later : post.holds) freed.push(later);
    };
    for (pass_on(ticket); !freed.empty();) {
        const Ticket next = freed.top();
        freed.pop();
        const auto post = posts_.find(next);
        if (post == posts_.end()) continue;
        if (const std::optional<Ticket> obstacle = last_obstacle(next, post->second, post->second.receipt->route)) {
            posts_.at(*obstacle).holds.push_back(next);
        } else {
            pass_on(next);
        }
    }
}

// The oldest post is never one that is held back. One that has held back another for its very route has had a message.
void Posts::finish() {
    while (!posts_.empty()) {
        const Ticket ticket = posts_.begin()->first;
        Post& post = posts_.begin()->second;
        if (!post.holds.empty() && post.wanted.from >= 0 && post.wanted.tag >= 0) {
            post.receipt = Receipt{.route = post.wanted, .moment = {post.ns}, .is_seen = false};
        } else {
            observer_.unmatched({Unmatched::Kind::pending, post.wanted, 1, post.ns});
        }
        release(ticket);
    }
}

}  // namespace weft::analysis
