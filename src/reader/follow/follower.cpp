#include "reader/follow/follower.hpp"

#include <thread>

namespace weft {

Follower::Follower(const std::filesystem::path& source, const FollowOptions& options)
    : Follower{std::span{&source, 1}, options} {}
Follower::Follower(std::span<const std::filesystem::path> sources, const FollowOptions& options)
    : impl_(std::make_unique<Impl>(
          std::vector<std::filesystem::path>{sources.begin(), sources.end()},
          reader::Rounds::Options{options.reader,
                                  [selection = options.selection](const Reader& /*first*/) { return selection; },
                                  options.delay})) {}
Follower::Follower(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Follower::Follower(Follower&& other) noexcept = default;
Follower& Follower::operator=(Follower&& other) noexcept = default;
Follower::~Follower() = default;

const EventView* Follower::next(std::chrono::milliseconds patience) {
    using Clock = reader::Rounds::Clock;
    Impl& self = *impl_;
    for (std::optional<Clock::time_point> start;;) {
        if (self.round != nullptr) {
            if (const EventView* event = self.round->next()) return event;
            self.round = nullptr;
            self.rounds.end_round();
        }
        if (self.is_in_last_round) return nullptr;
        self.is_in_last_round = self.is_finishing || self.rounds.is_over();
        if (self.is_in_last_round) {
            self.round = self.rounds.begin_last_round();
        } else {
            const Clock::time_point now = Clock::now(), due = self.last_look + self.rounds.pause();
            const bool has_looked = start.has_value();
            if (!has_looked) start = now;
            const auto left = patience - std::chrono::duration_cast<std::chrono::milliseconds>(now - *start);
            const auto to_wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(due, now) - now);
            std::this_thread::sleep_for(std::min(to_wait, left));
            if (to_wait > left || (has_looked && left.count() <= 0)) return nullptr;
            self.round = self.rounds.begin_round(Clock::now());
            self.last_look = Clock::now();
        }
        ++self.round_count;
    }
}

void Follower::finish() { impl_->is_finishing = true; }
bool Follower::has_ended() const { return impl_->is_in_last_round && impl_->round == nullptr; }
std::span<const Problem> Follower::problems() const { return impl_->rounds.problems().problems(); }

}  // namespace weft
