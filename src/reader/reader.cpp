#include <weft/reader.hpp>

#include "reader/order/merge.hpp"
#include "schema/query.hpp"

namespace weft {

Reader::Reader(const std::filesystem::path& folder, const ReaderOptions& options)
    : Reader{std::span{&folder, 1}, options} {}
Reader::Reader(std::span<const std::filesystem::path> folders, const ReaderOptions& options)
    : impl_(std::make_unique<Impl>(reader::open_whole_sources(folders), options)) {}
Reader::Reader(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

Reader Reader::clone() const { return Reader{std::make_unique<Impl>(*impl_, Impl::Another{})}; }

std::span<const TraceInfo> Reader::traces() const { return impl_->catalog().trace_infos; }
std::span<const StreamInfo> Reader::streams() const { return impl_->catalog().streams; }
std::size_t Reader::event_class_count() const { return impl_->catalog().event_class_count; }
std::span<const Problem> Reader::problems() const { return impl_->problems().problems(); }
bool Reader::has_errors() const { return impl_->problems().has_errors(); }
FieldHandle Reader::field(std::string_view name) const { return impl_->catalog().field(name); }
std::optional<Range> Reader::time_range(std::size_t stream_index) const { return impl_->time_range(stream_index); }

std::optional<Range> Reader::time_range() const {
    std::optional<Range> all;
    for (std::size_t i = 0; i < streams().size(); ++i) all = hull(all, time_range(i));
    return all;
}

void Reader::select(Selection selection) { impl_->select(std::move(selection)); }
void Reader::seek(Int128 ns) { impl_->seek(ns); }
const EventView* Reader::next() { return impl_->merge().next(); }

}  // namespace weft
