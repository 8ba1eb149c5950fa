// Arrays that grow with the trace, while the memory that they take does not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace weft::analysis {

// Hands out blocks of zeros: from memory at first, and past a budget from a temporary file that has no name.
class BlockStore {
public:
    static constexpr std::size_t usual_budget_bytes = std::size_t{128} << 20;

    explicit BlockStore(std::size_t budget_bytes) : free_bytes_(budget_bytes) {}
    BlockStore(const BlockStore&) = delete;
    BlockStore& operator=(const BlockStore&) = delete;
    ~BlockStore();

    // It lasts as long as the store. Throws std::system_error if there is no room.
    void* allocate(std::size_t bytes);

    bool has_file() const { return descriptor_ >= 0; }
    // If many of the file's pages are mapped, leaves them to the system, which caches them only while it has no other
    // use for the memory. Any threads may call it while none allocates.
    void release_pages() const;

private:
    struct Mapping {
        std::byte* start = nullptr;
        std::size_t bytes = 0;
        bool is_of_file = false;
    };

    Mapping map_memory(std::size_t bytes);
    Mapping map_file(std::size_t bytes);

    std::size_t free_bytes_;  // of the budget
    std::vector<Mapping> mappings_;
    std::size_t used_bytes_ = 0;  // of the last mapping
    int descriptor_ = -1;
    std::size_t file_bytes_ = 0;
};

// Releases the pages that a pass over large arrays leaves behind.
class Sweep {
public:
    explicit Sweep(const BlockStore& store) : store_(store) {}

    void reach(std::uint32_t index) {
        if (index / stride == stage_) [[likely]]
            return;
        stage_ = index / stride;
        store_.release_pages();
    }

private:
    static constexpr std::uint32_t stride = 1U << 12;

    const BlockStore& store_;
    std::uint32_t stage_ = 0;
};

// Its elements never move.
template <class Element>
requires std::is_trivially_destructible_v<Element>
class LargeArray {
public:
    explicit LargeArray(BlockStore& store) : store_(store) {}

    std::uint32_t size() const { return size_; }
    Element& operator[](std::uint32_t index) { return blocks_[index / block_size][index % block_size]; }
    const Element& operator[](std::uint32_t index) const { return blocks_[index / block_size][index % block_size]; }

    // Returns its index, which is never the highest that the type holds.
    std::uint32_t append(const Element& element) {
        if (size_ % block_size == 0) [[unlikely]]
            add_block();
        std::construct_at(&(*this)[size_], element);
        return size_++;
    }
    // The new elements are all zeros.
    void grow_to(std::uint32_t size) {
        while (blocks_.size() * block_size < size) add_block();
        size_ = size;
    }

private:
    static constexpr std::uint32_t block_size = 1024;

    void add_block() {
        if (blocks_.size() == UINT32_MAX / block_size)
            throw std::length_error{"the job has over four billion MPI calls or dependencies between them"};
        blocks_.push_back(static_cast<Element*>(store_.allocate(block_size * sizeof(Element))));
    }

    BlockStore& store_;
    std::vector<Element*> blocks_;
    std::uint32_t size_ = 0;
};

}  // namespace weft::analysis
