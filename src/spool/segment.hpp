// Shared memory that holds open packets, and outlives the process that records into them. Async-signal-safe.
//
// A segment is a sparse file in /dev/shm, or else a nameless one. Its writer takes an exclusive flock() on it, maps it,
// and closes the descriptor. The mapping then holds the lock, and the kernel releases both when the writer exits, is
// killed or calls exec(). So whoever gets a shared lock knows that the packets will not change any more.
#pragma once

#include <climits>
#include <string_view>

#include "spool/slot.hpp"

namespace weft::spool {

inline constexpr const char* segments_folder = "/dev/shm";
inline constexpr std::string_view segment_prefix = "weft-";  // the trace's UUID follows

class Segment {
public:
    using Name = std::array<char, 64>;

    struct Head {
        // Changes with the layout of this structure and of Slot, since another release may find the segment.
        static constexpr std::uint64_t this_format = 0x01'6C6F'6F70'7357;

        std::uint64_t format = this_format;
        std::atomic<std::uint64_t> used_bytes = 0;  // the slots lie end to end, up to here
        std::uint32_t flush_interval_ms = 0;
        Name name{};  // empty if it has none
        std::array<char, 64> marker{};
        std::array<char, PATH_MAX> folder{};
    };

    Segment() = default;
    Segment(Segment&& other) noexcept { *this = std::move(other); }
    Segment& operator=(Segment&& other) noexcept;
    ~Segment();

    // For the writer. With a `file` that failed to open, the memory dies with the process. Empty if there is no memory.
    static Segment create(const File& file, std::size_t bytes, const TraceFolder& folder,
                          std::uint32_t flush_interval_ms) noexcept;
    // For others. Empty if the file is no segment of this format.
    static Segment open(const File& file) noexcept;

    // How large a segment must be for one such slot.
    static std::size_t bytes_for(std::size_t capacity_bytes) noexcept;

    explicit operator bool() const noexcept { return head_ != nullptr; }
    Head& head() const noexcept { return *head_; }

    // Null if the segment is full, or its file system. The packet's memory is yet to be committed.
    Slot* add_slot(std::size_t capacity_bytes) noexcept;

    void write_out(const TraceFolder& folder) const noexcept;

    // Writes the packets for the last time, and removes the name unless trying again could save more of them.
    void finish(const TraceFolder& folder) const noexcept;

    void remove_name() const noexcept;

    // In the child of a fork(), which does not inherit the mapping.
    void forget() noexcept { head_ = nullptr; }

private:
    Segment(int descriptor, std::size_t bytes) noexcept;

    template <class Visit>
    void for_each_slot(Visit visit) const noexcept;

    Head* head_ = nullptr;
    std::size_t bytes_ = 0;
};

// Gives a segment's pages their memory now. False if the file system is full, where a store would raise SIGBUS. It
// overwrites some of the bytes.
bool commit_pages(void* start, std::size_t bytes) noexcept;
void release_pages(void* start, std::size_t bytes) noexcept;

}  // namespace weft::spool
