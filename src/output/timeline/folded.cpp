#include "output/timeline/folded.hpp"

#include <fmt/core.h>

#include <map>

#include "analysis/model/timeline.hpp"

namespace weft::output {
namespace {

class FoldedFormat final : public Format, analysis::Sink {
public:
    FoldedFormat(Destination& file, std::vector<analysis::Pair> pairs) : file_(file), pairs_(std::move(pairs)) {}

    void start(const Reader& reader) override {
        timeline_.emplace(pass_of(reader), pairs_, static_cast<Sink&>(*this),
                          analysis::Needs{.threads = false, .messages = false, .code = true});
    }

    std::uint64_t write_events(Reader& reader) override {
        std::uint64_t count = 0;
        timeline_->run([&](const EventView& /*event*/, bool /*is_edge*/) { ++count; });
        const std::map<std::string, Int128> stacks = fold();
        for (const auto& [stack, ns] : stacks) file_.put(fmt::format("{} {}\n", stack, ns));
        if (stacks.empty() && count != 0)
            note_conversion(reader, Severity::warning, "no span of a thread has a time, so there are no stacks",
                            "name a pair of events with --span");
        if (!timeline_->names().has_all_paths())
            note_conversion(reader, Severity::error, "spans nest in too many ways, so some are left out");
        return count;
    }

private:
    // A span that is too deep to have a path stays with the last one that has.
    void closed(const analysis::Span& span, const EventView* /*event*/) override {
        if (span.path == analysis::Path::none || !span.has_time()) return;
        own_ns_of(span.path) +=
            span.depth + 1 < analysis::SpanNames::deepest_path ? span.exclusive_ns() : span.duration_ns();
    }

    void sampled(const analysis::Sample& sample) override {
        if (sample.path == analysis::Path::none) return;
        own_ns_of(sample.path) += sample.cpu_ns;
        if (sample.outer_path != analysis::Path::none) own_ns_of(sample.outer_path) -= sample.cpu_ns;
    }

    Int128& own_ns_of(analysis::PathId path) {
        if (path >= own_ns_.size()) own_ns_.resize(path + 1);
        return own_ns_[path];
    }

    // The format has no escape for the semicolon between names.
    std::map<std::string, Int128> fold() const {
        const analysis::SpanNames& names = timeline_->names();
        std::vector<std::string> texts;
        std::map<std::string, Int128> stacks;
        for (const Int128 ns : own_ns_) {
            const analysis::Path& path = names.paths()[texts.size()];
            std::string name = reader::printable(names[path.name].text);
            std::ranges::replace(name, ';', ',');
            texts.push_back(path.parent == analysis::Path::none ? name : texts[path.parent] + ';' + name);
            if (ns > 0) stacks[texts.back()] += ns;
        }
        return stacks;
    }

    Destination& file_;
    const std::vector<analysis::Pair> pairs_;
    std::optional<analysis::Timeline> timeline_;
    std::vector<Int128> own_ns_;  // by path
};

}  // namespace

std::unique_ptr<Format> make_folded_format(Destination& file, std::vector<analysis::Pair> pairs) {
    return std::make_unique<FoldedFormat>(file, std::move(pairs));
}

}  // namespace weft::output
