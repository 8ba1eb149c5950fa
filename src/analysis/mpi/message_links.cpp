#include "analysis/mpi/message_links.hpp"

namespace weft::analysis {

void MessageLinks::complete(std::uint32_t origin, std::uint64_t message, CallId call) {
    const auto found = pending_.find(message);
    if (found == pending_.end()) return;
    found.value().completion = call;
    found.value().is_complete = true;
    if (!found->second.is_matched) return;
    link_sender(origin, found->second);
    pending_.erase(found);
}

void MessageLinks::match(std::uint32_t origin, std::uint64_t message, std::uint64_t bytes, Send send,
                         EndCalls receive) {
    CallGraph* graph = calls_.graph(origin);
    if (graph == nullptr) return forget(message);
    graph->depend(receive.completion, send.calls.start, Wait::Kind::late_sender, Dependency::Strength::certain);
    if (send.mode == Mode::buffered && send.calls.start != no_call) {
        const CallId detach = graph->threads[graph->calls[send.calls.start].strand].detach;
        graph->depend(detach, receive.start, Wait::Kind::late_receiver, Dependency::Strength::possible);
    }
    Pending matched{send.calls.completion, receive, send.mode, true, !send.is_pending, bytes};
    if (const auto found = send.is_pending ? pending_.find(message) : pending_.end(); found != pending_.end()) {
        if (!found->second.is_complete) {
            found.value() = matched;
            return;
        }
        matched.completion = found->second.completion;
        pending_.erase(found);
    }
    link_sender(origin, matched);
}

void MessageLinks::link_sender(std::uint32_t origin, const Pending& message) {
    // No MPI buffers so much by default.
    constexpr std::uint64_t most_eager_bytes = 256 << 10;
    CallGraph* graph = calls_.graph(origin);
    if (graph == nullptr) return;
    const auto [post, receipt] = message.receive;
    graph->depend(receipt, message.completion, Wait::Kind::late_sender, Dependency::Strength::possible, message.bytes);
    if (message.mode == Mode::buffered) return;
    const bool needs_post = message.mode == Mode::synchronous || message.bytes > most_eager_bytes;
    graph->depend(message.completion, post, Wait::Kind::late_receiver,
                  needs_post ? Dependency::Strength::in_time : Dependency::Strength::possible, message.bytes);
    if (receipt != post)
        graph->depend(message.completion, receipt, Wait::Kind::late_receiver, Dependency::Strength::possible,
                      message.bytes);
}

void MessageLinks::probe(std::uint32_t origin, CallId call, CallId send) {
    if (call != no_call)
        calls_.graph(origin)->depend(call, send, Wait::Kind::late_sender, Dependency::Strength::certain);
}

void MessageLinks::lose(std::uint32_t origin, CallId call) {
    if (call != no_call) calls_.graph(origin)->calls[call].is_unknown = true;
}

}  // namespace weft::analysis
