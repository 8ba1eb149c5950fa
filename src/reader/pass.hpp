// One reading of a catalog: its selection, its problems, and the hook through which it shows progress and is stopped.
// It is what a weft::Reader is made of, and the way into the reader for the layers above.
#pragma once

#include <weft/reader.hpp>

#include <functional>
#include <optional>

#include "reader/catalog/catalog.hpp"
#include "reader/decode/cursor.hpp"
#include "reader/select/owners.hpp"

namespace weft::analysis {
class RuleBook;
struct CodeFiles;
}  // namespace weft::analysis

namespace weft::reader {

class Merge;
struct Growth;

// One thread at a time may use a pass. Another thread makes its own, of the same catalog.
class Pass {
public:
    // Opens the traces. See open_catalog().
    Pass(const Sources& sources, const ReaderOptions& options, Growth* growth = nullptr,
         FilePool::OnRead while_opening = {});
    // It has no selection, no problems and no hook.
    struct Another {};
    Pass(const Pass& other, Another /*tag*/);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

    const Catalog& catalog() const { return *catalog_; }
    // When a stream's first packet starts and its last ends. The first call for a stream reads its ends.
    std::optional<Range> time_range(std::size_t stream_index);

    // As in weft::Reader.
    void select(Selection selection);
    void seek(Int128 ns);
    const Selection& selection() const { return selection_; }
    // Their indexes, in order.
    std::vector<std::size_t> selected_streams() const;
    // The selected events.
    Merge& merge() {
        if (!merge_) [[unlikely]]
            select({});
        return *merge_;
    }

    ProblemLog& problems() { return problems_; }
    FilePool& files() { return files_; }
    // For cursors whose problems go to `log`.
    CursorContext cursor_context(ProblemLog& log) { return {files_, log, catalog_->earliest_zero_ns, is_growing_}; }

    // See FilePool::on_read.
    void on_read(FilePool::OnRead hook) { files_.on_read = std::move(hook); }
    // An estimate of what the hook will be told in all, as if each stream's bytes were spread evenly over its time.
    double bytes_to_read();
    // For work that reads more than is selected.
    void expect_to_read(const Selection& wider) { bytes_to_read_ = bytes_of(wider); }

    // See CursorContext::waits_for_more.
    bool is_growing() const { return is_growing_; }
    void set_growing(bool is_growing) { is_growing_ = is_growing; }

    // Without it, a condition cannot ask whose an event is. Other passes get it from this one.
    void find_owners_with(MakeOwnerFinder make) { make_owner_finder_ = make; }
    MakeOwnerFinder owner_finder() const { return make_owner_finder_; }
    // What the events mean. The pass only carries it for the analysis, and hands it on in the same way.
    void set_rules(std::shared_ptr<const analysis::RuleBook> rules) { rules_ = std::move(rules); }
    const analysis::RuleBook* rules() const { return rules_.get(); }
    // Where the traced programs are, also carried for the analysis. Null means at the paths that the trace gives.
    void set_code_files(std::shared_ptr<const analysis::CodeFiles> files) { code_files_ = std::move(files); }
    const analysis::CodeFiles* code_files() const { return code_files_.get(); }

    // A range of time leaves out the streams without a clock. With this, a timeline applies it to the times that rules
    // take from fields instead, which the events of merge() know nothing of.
    void apply_range_to_field_times() { has_range_of_field_times_ = true; }
    bool has_range_of_field_times() const { return has_range_of_field_times_; }

private:
    std::optional<Range> time_range(const Lane& lane);
    double bytes_of(const Selection& selection);

    std::shared_ptr<const Catalog> catalog_;
    ProblemLog problems_;
    FilePool files_;
    Selection selection_;
    std::unique_ptr<Merge> merge_;                   // from the first event asked for
    std::vector<std::optional<Range>> time_ranges_;  // by stream, once asked for
    std::optional<double> bytes_to_read_;
    bool is_growing_ = false, has_range_of_field_times_ = false;
    MakeOwnerFinder make_owner_finder_ = nullptr;
    std::shared_ptr<const analysis::RuleBook> rules_;
    std::shared_ptr<const analysis::CodeFiles> code_files_;
};

}  // namespace weft::reader

namespace weft {

class [[gnu::visibility("hidden")]] Reader::Impl : public reader::Pass {
public:
    using Pass::Pass;
};

inline reader::Pass& pass_of(const Reader& reader) { return reader.impl(); }
inline const reader::Catalog& catalog_of(const Reader& reader) { return pass_of(reader).catalog(); }

}  // namespace weft
