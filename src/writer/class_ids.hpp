#pragma once

#include <cstdint>

namespace weft::writer {

// A trace's id for each class of the process, by weft_event::index. The tables hold an id plus 1, and 0 until the class
// is declared. Any thread may read them, and they are never freed.
class ClassIds {
public:
    // Throws std::bad_alloc.
    explicit ClassIds(bool has_compact_headers);

    void set(std::uint16_t index, std::uint16_t id) noexcept;
    std::uint16_t id_plus_one(std::uint16_t index) const noexcept {
        return __atomic_load_n(&tables_->all[index], __ATOMIC_ACQUIRE);
    }

    // For weft_stream::class_ids and weft_stream::compact_ids.
    const std::uint16_t* for_plain_headers() const noexcept { return is_compact_ ? tables_->none : tables_->all; }
    const std::uint8_t* for_compact_headers() const noexcept { return is_compact_ ? tables_->compact : nullptr; }

private:
    struct Tables {
        std::uint16_t all[UINT16_MAX + 1], none[UINT16_MAX + 1];
        std::uint8_t compact[UINT16_MAX + 1];
    };

    Tables* tables_;
    bool is_compact_;
};

}  // namespace weft::writer
