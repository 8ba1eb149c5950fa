// Call paths in terms of the source, which are the same in every process that runs the same code.
#pragma once

#include <deque>
#include <string>

#include "analysis/model/span_names.hpp"

namespace weft::analysis {

// A function at one of its lines, and how it was called. An inlined function has a frame too.
struct Frame {
    FrameId caller = no_frame;
    NameId function = 0;
    std::uint32_t file = 0;  // see CallPaths::file_of()
    std::uint32_t line = 0;  // without a file, whatever tells the calls in one function apart

    bool has_line() const { return file != 0; }
    bool operator==(const Frame&) const = default;
};

class CallPaths {
public:
    // Further frames are left out, and their time counts as that of their callers.
    static constexpr std::size_t most_frames = 2'000'000, deepest_frame = 1000;

    explicit CallPaths(SpanNames& names) : names_(names) {}

    const SpanNames& names() const { return names_; }
    const Frame& operator[](FrameId id) const { return frames_[id].frame; }
    std::size_t size() const { return frames_.size(); }
    // As the compiler was given it. Empty if it is not known.
    const std::string& file_of(const Frame& frame) const { return files_[frame.file]; }
    // `FILE:LINE` without the file's folder, or empty.
    std::string line_text(const Frame& frame) const;
    // From the outermost to this one.
    std::vector<FrameId> stack_of(FrameId id) const;

    std::uint32_t intern_file(std::string_view path);
    FrameId intern(const Frame& frame);

    // A function that is called from a frame, or from who knows where.
    CallSiteId site_of(NameId callee, FrameId caller) {
        return caller != no_frame ? find_site(callee, caller) : callee;
    }
    NameId callee_of(CallSiteId site) const { return site < first_site ? site : sites_[site - first_site].first; }
    FrameId caller_of(CallSiteId site) const { return site < first_site ? no_frame : sites_[site - first_site].second; }

    // The path of a span, and below it the functions of a frame that it does not have yet.
    PathId path_of(PathId outer, FrameId frame);

private:
    static constexpr CallSiteId first_site = 1U << 31;

    struct Entry {
        Frame frame;
        std::uint32_t depth = 0;
    };
    struct FrameHash {
        std::size_t operator()(const Frame& frame) const {
            const MixingHash mix;
            return mix(mix(pair_key(frame.caller, frame.function)) + pair_key(frame.file, frame.line));
        }
    };

    CallSiteId find_site(NameId callee, FrameId caller);
    std::size_t count_traced(PathId outer, const std::vector<FrameId>& stack) const;

    SpanNames& names_;
    std::vector<Entry> frames_ = std::vector<Entry>(1);
    tsl::robin_map<Frame, FrameId, FrameHash> frame_ids_;
    std::deque<std::string> files_ = std::deque<std::string>(1);
    FlatMap<std::string_view, std::uint32_t> file_ids_;  // into files_
    std::vector<std::pair<NameId, FrameId>> sites_;
    FlatMap<std::uint64_t, CallSiteId> site_ids_;
    FlatMap<std::uint64_t, PathId> paths_;  // by outer path and frame
};

}  // namespace weft::analysis
