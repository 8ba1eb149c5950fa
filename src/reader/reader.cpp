#include <weft/reader.hpp>

#include "reader/reader_impl.hpp"
#include "schema/query.hpp"

namespace weft {

std::vector<std::size_t> Reader::Impl::selected_streams() const {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < catalog.streams.size(); ++i) {
        if (reader::is_chosen(catalog.streams[i], selection)) indexes.push_back(i);
    }
    return indexes;
}

double Reader::Impl::selected_bytes() {
    double bytes = 0;
    for (const std::size_t index : selected_streams()) {
        const std::optional<Range> all =
            selection.begin_ns || selection.end_ns ? catalog.time_range(index) : std::nullopt;
        double share = 1;
        if (all) {
            const Int128 begin = std::max(all->low, selection.begin_ns.value_or(all->low));
            const Int128 end = std::min(all->high, selection.end_ns.value_or(all->high));
            share = std::max(static_cast<double>(end - begin + 1), 0.0) / static_cast<double>(all->high - all->low + 1);
        }
        bytes += share * static_cast<double>(catalog.streams[index].bytes);
    }
    return bytes / selection.part.count;
}

Reader::Reader(const std::filesystem::path& folder, const ReaderOptions& options)
    : Reader{std::span{&folder, 1}, options} {}
Reader::Reader(std::span<const std::filesystem::path> folders, const ReaderOptions& options)
    : impl_(std::make_unique<Impl>(folders, options)) {}
Reader::Reader(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

Reader Reader::clone() const { return Reader{std::make_unique<Impl>(impl_->catalog)}; }

std::span<const TraceInfo> Reader::traces() const { return impl_->catalog.trace_infos; }
std::span<const StreamInfo> Reader::streams() const { return impl_->catalog.streams; }
std::size_t Reader::event_class_count() const { return impl_->catalog.event_class_count; }
std::span<const Problem> Reader::problems() const { return impl_->catalog.problems.problems(); }
bool Reader::has_errors() const { return impl_->catalog.problems.has_errors(); }
FieldHandle Reader::field(std::string_view name) const { return impl_->catalog.field(name); }
std::optional<Range> Reader::time_range(std::size_t stream_index) const {
    return impl_->catalog.time_range(stream_index);
}

std::optional<Range> Reader::time_range() const {
    std::optional<Range> all;
    for (std::size_t i = 0; i < streams().size(); ++i) all = hull(all, time_range(i));
    return all;
}

void Reader::select(Selection selection) {
    impl_->merge = std::make_unique<reader::Merge>(impl_->catalog, selection);
    impl_->selection = std::move(selection);
}

void Reader::seek(Int128 ns) {
    Selection from_there = impl_->selection;
    from_there.begin_ns = std::max(from_there.begin_ns.value_or(ns), ns);
    impl_->merge = std::make_unique<reader::Merge>(impl_->catalog, from_there);
}

const EventView* Reader::next() { return impl_->current_merge().next(); }

}  // namespace weft
