// A list that only grows, for what there is one of for each thread. It never copies its items, so it takes no second
// room while it grows, and references to them stay valid.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace weft::analysis {

template <typename Item>
class ChunkedVector {
public:
    std::size_t size() const { return size_; }
    Item& operator[](std::size_t index) { return chunks_[index / chunk_items][index % chunk_items]; }
    const Item& operator[](std::size_t index) const { return chunks_[index / chunk_items][index % chunk_items]; }

    Item& push_back(Item item) {
        if (size_ % chunk_items == 0) chunks_.emplace_back().reserve(chunk_items);
        ++size_;
        return chunks_.back().emplace_back(std::move(item));
    }
    // Adds items up to `index` if it has to.
    Item& grown_to(std::size_t index) {
        if (index >= size_) [[unlikely]]
            grow(index + 1);
        return (*this)[index];
    }

private:
    static constexpr std::size_t chunk_items = 256;

    [[gnu::noinline]] void grow(std::size_t size) {
        while (size_ < size) push_back({});
    }

    std::vector<std::vector<Item>> chunks_;
    std::size_t size_ = 0;
};

}  // namespace weft::analysis
