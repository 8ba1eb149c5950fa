#include "analysis/mpi/posts.hpp"

#include <algorithm>
#include <queue>

namespace weft::analysis {

Posts::Ticket Posts::post(const Route& wanted, const Moment& moment, CallId call, bool knows_all_earlier) {
    // One receive that is never completed could hold back all later ones.
    if (kept_++ >= limit_) [[unlikely]] {
        has_overflowed_ = true;
        while (!held_.empty()) release(*held_.begin());
    }
    const Ticket ticket{posted_++, moment.track};
    if (ticket.track >= threads_.size()) threads_.resize(ticket.track + 1);
    Thread& thread = threads_[ticket.track];
    thread.posts.emplace_hint(thread.posts.end(), ticket,
                              Post{wanted, call, moment.is_selected, knows_all_earlier, moment.ns, nullptr});
    return ticket;
}

std::optional<Posts::Ticket> Posts::last_obstacle(Ticket ticket, Route route) {
    Thread& thread = threads_[ticket.track];
    std::optional<Ticket> last;
    if (thread.posts.begin()->first == ticket) return last;
    for (auto post = thread.posts.lower_bound({thread.indexed_end}); post != thread.posts.end(); ++post)
        thread.by_route.emplace(post->second.wanted, post->first);
    thread.indexed_end = posted_;
    for (const std::int32_t from : {route.from, -1}) {
        for (const std::int32_t tag : {route.tag, -1}) {
            const Route wanted{route.origin, from, route.to, tag, route.communicator};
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
    receipt.calls.start = post.call;
    if (receipt.place.number != 0 && (obstacle || numbers_.contains(receipt.route)))
        numbers_[receipt.route].push_back(receipt.place.number);
    if (!obstacle) return release(ticket, &receipt);
    post.hold().receipt = receipt;
    // Those that were let go for lack of room are still listed.
    std::vector<Ticket>& holds = post_of(*obstacle).hold().others;
    if (held_.empty()) holds.clear();
    holds.push_back(ticket);
    held_.insert(ticket);
}

void Posts::cancel(Ticket ticket) { release(ticket); }

void Posts::forget(TrackId track) {
    if (track >= threads_.size()) return;
    std::map<Ticket, Post>& posts = threads_[track].posts;
    for (auto& [ticket, post] : posts) post.knows_all_earlier = false;
    while (!posts.empty()) release(posts.begin()->first);
}

void Posts::deliver(Receipt receipt, bool knows_all_earlier) {
    if (const auto numbers = receipt.place.number != 0 ? numbers_.find(receipt.route) : numbers_.end();
        numbers != numbers_.end()) {
        receipt.place.number = numbers->second.front();
        numbers->second.pop_front();
        if (numbers->second.empty()) numbers_.erase(numbers);
    }
    if (!knows_all_earlier) receipt.place = {0, true};
    channels_.receive(receipt);
}

// Then those that it has held back, the oldest first, unless there is another obstacle.
void Posts::release(Ticket ticket, const Receipt* receipt) {
    Thread& thread = threads_[ticket.track];
    std::priority_queue<Ticket, std::vector<Ticket>, std::greater<>> freed;
    const auto pass_on = [&](Ticket next, const Receipt* own) {
        const Post post = std::move(thread.posts.extract(next).mapped());
        if (next.number < thread.indexed_end) thread.by_route.erase({post.wanted, next});
        --kept_;
        if (post.holding) {
            held_.erase(next);
            for (const Ticket later : post.holding->others) freed.push(later);
            if (post.holding->receipt) own = &*post.holding->receipt;
        }
        if (own != nullptr) deliver(*own, post.knows_all_earlier);
    };
    for (pass_on(ticket, receipt); !freed.empty();) {
        const Ticket next = freed.top();
        freed.pop();
        const auto post = thread.posts.find(next);
        if (post == thread.posts.end()) continue;
        if (const std::optional<Ticket> obstacle = last_obstacle(next, post->second.hold().receipt->route)) {
            post_of(*obstacle).hold().others.push_back(next);
        } else {
            pass_on(next, nullptr);
        }
    }
}

// The oldest post is never one that is held back. One that has held back another for its very route has had a message,
// which the trace has not counted: so the numbers of those that follow it are too low.
void Posts::finish() {
    for (Thread& thread : threads_) {
        for (auto& [ticket, post] : thread.posts) {
            if (post.holding && post.holding->receipt) post.holding->receipt->place.number = 0;
        }
        while (!thread.posts.empty()) {
            auto& [ticket, post] = *thread.posts.begin();
            if (post.holding && !post.holding->others.empty() && post.wanted.from >= 0 && post.wanted.tag >= 0) {
                post.holding->receipt = Receipt{.route = post.wanted,
                                                .moment = {.ns = post.ns, .is_selected = post.is_selected},
                                                .place = {0, !post.knows_all_earlier},
                                                .is_seen = false};
            } else if (post.is_selected) {
                observer_.unmatched({Unmatched::Kind::pending, post.wanted, 1, post.ns});
            }
            release(ticket);
        }
    }
}

}  // namespace weft::analysis
