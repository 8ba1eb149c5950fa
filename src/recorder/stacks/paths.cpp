#include "paths.hpp"

#include <sys/mman.h>
#include <weft/rank.h>
#include <weft/writer.h>

#include <cerrno>
#include <utility>

#include "objects.hpp"
#include "system/kernel.hpp"

namespace weft::recorder {

WEFT_EVENT(frame, "stack:frame", WEFT_FIELD(uint32, id), WEFT_FIELD(uint32, caller), WEFT_FIELD(hex64, address),
           WEFT_FIELD(uint32, offset))

// All zeros is an empty one, and its pages cost nothing until they are used. When a table is full, the thread starts
// anew, which only costs it events.
struct PathMemory {
    static constexpr std::size_t deepest_stack = 256, most_frames = 1 << 16, most_sites = 1 << 12;

    struct KnownFrame {
        Address address;
        std::uint32_t caller, id;
        std::uint32_t next;  // in its bucket, from 1
    };
    // A call path is the same again if the stack pointer is, and all words that unwinding it has read.
    struct KnownSite {
        Address frame_record;
        std::uint32_t first_word, word_count, id;
        std::uint32_t next;
    };

    std::uint64_t generation;
    std::uint32_t frame_count, site_count, word_count, object_count;
    std::array<std::uint32_t, 1 << 10> site_buckets;
    std::array<std::uint32_t, 1 << 12> frame_buckets;
    std::array<Address, 256> objects;
    std::array<StackFrame, deepest_stack> stack;
    std::array<char, PATH_MAX> scratch;
    std::array<KnownRules, 509> rules;
    std::array<KnownSite, most_sites> sites;
    std::array<StackWord, 1 << 16> words;
    std::array<KnownFrame, most_frames> frames;
};

namespace {

constinit std::atomic<std::uint32_t> last_frame_id = 0;

template <std::size_t Size>
std::uint32_t& bucket_of(std::array<std::uint32_t, Size>& buckets, Address one, Address other) {
    return buckets[((one + other * 0x6A09E667F3BCC909) * 0x9E3779B97F4A7C15 >> 32) % Size];
}

std::uint64_t current_generation() {
    return session.generation.load(std::memory_order_relaxed) + session.front.unloads->load(std::memory_order_relaxed);
}

void forget_sites(PathMemory& memory) {
    memory.site_count = memory.word_count = 0;
    memory.site_buckets.fill(0);
}

// With room for one more stack.
PathMemory* ready_memory() {
    if (thread.paths == nullptr) {
        void* pages = kernel::mmap(nullptr, sizeof(PathMemory), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (pages == MAP_FAILED) return nullptr;
        kernel::madvise(pages, sizeof(PathMemory), MADV_NOHUGEPAGE);
        thread.paths = static_cast<PathMemory*>(pages);
        thread.paths->generation = current_generation();
        watch_thread_end();
    }
    PathMemory& memory = *thread.paths;
    if (std::exchange(memory.generation, current_generation()) != memory.generation ||
        memory.frame_count + PathMemory::deepest_stack + 1 > PathMemory::most_frames) {
        memory.frame_count = memory.object_count = 0;
        memory.frame_buckets.fill(0);
        for (KnownRules& known : memory.rules) known.address = 0;
        forget_sites(memory);
    }
    if (memory.site_count == memory.sites.size() ||
        memory.word_count + 4 * PathMemory::deepest_stack > memory.words.size())
        forget_sites(memory);
    return &memory;
}

class PathRecorder {
public:
    // A flight recorder must keep these events, and so has them in a stream whose time is its own.
    PathRecorder(PathMemory& memory, weft_stream* stream)
        : memory_{memory},
          lies_apart_{weft_overwrites(stream->trace)},
          stream_{lies_apart_ ? weft_lasting_stream(stream->trace) : stream},
          ns_{stream->cursor.time} {}

    // Takes the frames that a user would look for. A call's begin with the first that is the program's own.
    void unwind(Unwinder& stack, bool is_of_call) {
        stack.remember_in(memory_.rules);
        bool is_cut = false;
        const link_map* object = nullptr;
        Owner owner = Owner::program;
        // Wrong rules could lead round in a circle of frames that are left out.
        for (std::size_t left = 2 * PathMemory::deepest_stack; left > 0 && !is_cut; --left) {
            const std::optional<StackFrame> frame = depth_ < memory_.stack.size() ? stack.next() : std::nullopt;
            if (!frame) break;
            if (std::exchange(object, frame->object) != frame->object) owner = owner_of(*frame);
            // What lies beyond these is in the path of the span that the thread is in.
            is_cut =
                has_program_ && (owner == Owner::mpi_wrappers || (owner == Owner::openmp && thread.openmp_depth != 0));
            has_program_ |= owner == Owner::program;
            const bool is_own = owner == Owner::recorder || owner == Owner::mpi_wrappers;
            if (!is_cut && !is_own && (has_program_ || !is_of_call)) memory_.stack[depth_++] = *frame;
        }
        is_complete_ = is_cut || stack.is_complete();
        if (!is_complete_) return;
        // The code that starts a process or a thread.
        if (!is_cut && depth_ > 1) --depth_;
        while (depth_ > 1 && owner_of(memory_.stack[depth_ - 1]) != Owner::program) --depth_;
    }

    std::size_t depth() const { return depth_; }

    // The number of the path without its innermost `skipped` frames.
    std::uint32_t record(std::size_t skipped) {
        std::uint32_t id = is_complete_ ? 0 : number_of({}, 0);
        for (std::size_t index = depth_; index > skipped; --index) id = number_of(memory_.stack[index - 1], id);
        return id;
    }

    Location location_of(const StackFrame& frame, std::uint32_t caller) {
        const auto objects = std::span{memory_.objects}.first(memory_.object_count);
        if (frame.object != nullptr && std::ranges::find(objects, frame.object_begin) == objects.end()) {
            if (objects.size() == memory_.objects.size()) memory_.object_count = 0;
            memory_.objects[memory_.object_count++] = frame.object_begin;
            record_object(frame, stream_, time(), memory_.scratch);
        }
        return {caller, frame.address, static_cast<std::uint32_t>(frame.address - frame.function)};
    }

private:
    const std::uint64_t* time() const { return lies_apart_ ? nullptr : &ns_; }

    std::uint32_t number_of(const StackFrame& frame, std::uint32_t caller) {
        std::uint32_t& bucket = bucket_of(memory_.frame_buckets, frame.address, caller);
        for (std::uint32_t next = bucket; next != 0; next = memory_.frames[next - 1].next) {
            const PathMemory::KnownFrame& known = memory_.frames[next - 1];
            if (known.address == frame.address && known.caller == caller) return known.id;
        }
        const std::uint32_t id = ++last_frame_id;
        memory_.frames[memory_.frame_count++] = {frame.address, caller, id, bucket};
        bucket = memory_.frame_count;
        const Location location = location_of(frame, caller);
        if (WEFT_ENABLED(frame)) weft_record_frame(time(), stream_, id, caller, location.address, location.offset);
        return id;
    }

    PathMemory& memory_;
    const bool lies_apart_;
    weft_stream* const stream_;
    const std::uint64_t ns_;
    std::size_t depth_ = 0;
    bool has_program_ = false, is_complete_ = false;
};

[[gnu::no_sanitize_address]] Address word_at(Address address) {
    return *reinterpret_cast<const Address*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::uint32_t& site_bucket(PathMemory& memory, const Entry& entry) {
    return bucket_of(memory.site_buckets, entry.frame_record, word_at(entry.frame_record + sizeof(Address)));
}

[[gnu::noinline]] std::uint32_t record_site(const Entry& entry, weft_stream* stream) {
    if (!Unwinder::is_possible() || !WEFT_ENABLED(frame) || session.process_id == 0) return 0;
    const Scoped busy{thread.is_busy, true};
    const int saved_errno = errno;
    std::uint32_t id = 0;
    if (PathMemory* memory = ready_memory()) {
        const std::span<StackWord> room = std::span{memory->words}.subspan(memory->word_count);
        Unwinder stack{entry, room};
        PathRecorder path{*memory, stream};
        path.unwind(stack, true);
        id = path.depth() != 0 ? path.record(0) : 0;
        if (const auto count = static_cast<std::uint32_t>(stack.word_count()); count <= room.size()) {
            std::uint32_t& bucket = site_bucket(*memory, entry);
            memory->sites[memory->site_count++] = {entry.frame_record, memory->word_count, count, id, bucket};
            memory->word_count += count;
            bucket = memory->site_count;
        }
    }
    errno = saved_errno;
    return id;
}

}  // namespace

// The words are compared in the order in which they were read, so each is one that unwinding would read again.
std::uint32_t caller_of(const Entry& entry, weft_stream* stream) {
    PathMemory* memory = thread.paths;
    if (memory == nullptr || memory->generation != current_generation()) return record_site(entry, stream);
    for (std::uint32_t next = site_bucket(*memory, entry); next != 0;) {
        const PathMemory::KnownSite& site = memory->sites[next - 1];
        next = site.next;
        if (site.frame_record != entry.frame_record) continue;
        const StackWord *word = &memory->words[site.first_word], *end = word + site.word_count;
        while (word != end && word_at(word->address) == word->value) ++word;
        if (word == end) return site.id;
    }
    return record_site(entry, stream);
}

std::optional<Location> locate(Unwinder& stack, weft_stream* stream) {
    PathMemory* memory = ready_memory();
    if (memory == nullptr) return std::nullopt;
    PathRecorder path{*memory, stream};
    path.unwind(stack, false);
    if (path.depth() == 0) return std::nullopt;
    return path.location_of(memory->stack[0], path.record(1));
}

std::optional<Location> locate(const Entry& entry, Address function, weft_stream* stream) {
    const std::uint32_t caller = caller_of(entry, stream);
    PathMemory* memory = ready_memory();
    if (memory == nullptr) return std::nullopt;
    return PathRecorder{*memory, stream}.location_of(frame_at(function), caller);
}

void release_paths() {
    if (PathMemory* memory = std::exchange(thread.paths, nullptr)) kernel::munmap(memory, sizeof *memory);
}

}  // namespace weft::recorder
