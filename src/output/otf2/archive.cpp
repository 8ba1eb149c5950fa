#include "output/otf2/archive.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace weft::otf2 {
namespace {

[[noreturn]] void fail_to_write() { throw std::runtime_error{"cannot write the OTF2 archive: " + take_error()}; }

constexpr OTF2_FlushCallbacks flush_always{
    [](void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void* /*caller*/,
       bool /*is_last*/) -> OTF2_FlushType { return OTF2_FLUSH; },
    nullptr};

// The library would keep 128 MB of each location. A buffer that is refused a second chunk is written out.
constexpr OTF2_MemoryCallbacks one_chunk_each{
    [](void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** chunk, std::uint64_t bytes) {
        return *chunk == nullptr ? *chunk = std::malloc(bytes) : nullptr;
    },
    [](void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** chunk, bool /*is_last*/) {
        std::free(std::exchange(*chunk, nullptr));
    }};

}  // namespace

void check(OTF2_ErrorCode code) {
    if (code != OTF2_SUCCESS) fail_to_write();
}

Archive::Archive(const std::filesystem::path& folder, std::size_t ranks, Int128 zero_ns) : zero_ns_(zero_ns) {
    capture_errors();
    // One definition lists all ranks, and must fit into a chunk.
    const auto definition_bytes = std::clamp<std::uint64_t>(10 * ranks, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    archive_.reset(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                     definition_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    if (!archive_) fail_to_write();
    check(OTF2_Archive_SetFlushCallbacks(archive_.get(), &flush_always, nullptr));
    check(OTF2_Archive_SetMemoryCallbacks(archive_.get(), &one_chunk_each, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    check(OTF2_Archive_SetCreator(archive_.get(), std::string{creator}.c_str()));
    check(OTF2_Archive_OpenEvtFiles(archive_.get()));
}

void Archive::attach(Attribute attribute, std::uint64_t value) {
    const auto id = static_cast<OTF2_AttributeRef>(attribute);
    check(attribute == Attribute::caller
              ? OTF2_AttributeList_AddCallingContextRef(attributes_.get(), id, static_cast<std::uint32_t>(value))
              : OTF2_AttributeList_AddUint64(attributes_.get(), id, value));
}

void Archive::write_extra(OTF2_LocationRef id, Int128 ns, Extra extra, Attributes fields) {
    for (const auto& [attribute, value] : fields) attach(attribute, value);
    write(id, ns, OTF2_EvtWriter_ParameterInt, static_cast<OTF2_ParameterRef>(extra), 0);
}

Archive::Location& Archive::open(OTF2_LocationRef id) {
    if (id >= locations_.size()) locations_.resize(id + 1);
    Location& location = locations_[id];
    if (location.writer == nullptr) location.writer = OTF2_Archive_GetEvtWriter(archive_.get(), id);
    if (location.writer == nullptr) fail_to_write();
    return location;
}

Archive::Location& Archive::advance(OTF2_LocationRef id, Int128 ns) {
    Location& location = open(id);
    location.time = static_cast<OTF2_TimeStamp>(std::clamp<Int128>(ns - zero_ns_, location.time, INT64_MAX));
    first_time_ = std::min(first_time_, location.time);
    last_time_ = std::max(last_time_, location.time);
    ++location.records;
    return location;
}

// Readers expect both files of every location.
void Archive::finish(std::size_t location_count, const std::function<void(OTF2_GlobalDefWriter*)>& define) {
    for (OTF2_LocationRef id = 0; id < location_count; ++id)
        check(OTF2_Archive_CloseEvtWriter(archive_.get(), open(id).writer));
    check(OTF2_Archive_CloseEvtFiles(archive_.get()));
    check(OTF2_Archive_OpenDefFiles(archive_.get()));
    for (OTF2_LocationRef id = 0; id < location_count; ++id)
        check(OTF2_Archive_CloseDefWriter(archive_.get(), OTF2_Archive_GetDefWriter(archive_.get(), id)));
    check(OTF2_Archive_CloseDefFiles(archive_.get()));
    OTF2_GlobalDefWriter* writer = OTF2_Archive_GetGlobalDefWriter(archive_.get());
    if (writer == nullptr) fail_to_write();
    define(writer);
    check(OTF2_Archive_Close(archive_.release()));
    // It does not return every failure to write.
    if (const std::string error = take_error(); !error.empty())
        throw std::runtime_error{"cannot write the OTF2 archive: " + error};
}

}  // namespace weft::otf2
