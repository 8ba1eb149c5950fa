// Holds each mark back for a few events, while the end of its series is fetched. With thousands of threads, that is
// seldom in the cache.
#pragma once

#include <array>

#include "viewer/index/series.hpp"

namespace weft::viewer {

class MarkQueue {
public:
    // The series must stay where it is until flush().
    [[gnu::always_inline]] void add(Series& series, Position position, std::uint32_t value) {
        series.prefetch();
        pass_on(std::exchange(marks_[next_++ % marks_.size()], {&series, position, value}));
    }
    void flush() {
        for (std::size_t i = 0; i < marks_.size(); ++i) pass_on(std::exchange(marks_[next_++ % marks_.size()], {}));
    }

private:
    struct Mark {
        Series* series = nullptr;
        Position position = 0;
        std::uint32_t value = 0;
    };

    [[gnu::always_inline]] static void pass_on(const Mark& mark) {
        if (mark.series != nullptr) mark.series->add({{mark.position, mark.position}, mark.value});
    }

    std::array<Mark, 8> marks_;
    std::size_t next_ = 0;
};

}  // namespace weft::viewer
