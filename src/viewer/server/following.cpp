#include "viewer/server/following.hpp"

namespace weft::viewer {
namespace {

using Clock = reader::Rounds::Clock;

struct Edition {
    Edition(Reader own, const Source& source, const std::function<bool()>& should_stop)
        : reader(std::move(own)), session(reader, source, should_stop) {}

    Reader reader;
    Session session;
};

bool has_new_events(reader::Rounds& rounds) {
    Reader* round = rounds.begin_round(Clock::now());
    if (round == nullptr) return false;
    bool has_any = false;
    while (round->next() != nullptr) has_any = true;
    rounds.end_round();
    return has_any;
}

}  // namespace

// A late event may change any span, so each edition reads everything. That gets a fifth of the time at most.
void follow(reader::Rounds& rounds, const std::function<Reader()>& open, Source source, Server& server,
            const std::function<bool()>& should_stop) {
    bool is_stale = true;
    for (Clock::time_point due; !should_stop();) {
        is_stale |= has_new_events(rounds);
        const bool is_last = rounds.is_over();
        if (const Clock::time_point start = Clock::now();
            rounds.has_trace() && (is_last || (is_stale && start >= due))) {
            try {
                ++source.edition;
                const auto edition = std::make_shared<Edition>(open(), source, should_stop);
                edition->session.build_index([](std::uint64_t /*events*/) {});
                // Otherwise each edition would be without them for a moment.
                edition->session.find_insights();
                server.show({edition, &edition->session});
                is_stale = false;
            } catch (const ReadError&) {
                // The folder is being made anew.
            } catch (const Abandoned&) {
                return;
            }
            due = Clock::now() + std::max<Clock::duration>(4 * (Clock::now() - start), std::chrono::milliseconds{500});
        }
        if (is_last) return;
        for (const Clock::time_point end = Clock::now() + rounds.pause(); Clock::now() < end && !should_stop();)
            std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
}

}  // namespace weft::viewer
