#include "reader/catalog/damage_watch.hpp"

namespace weft::reader {

DamageWatch::DamageWatch(const Catalog& catalog, const ProblemLog& problems)
    : catalog_(catalog), problems_(problems), streams_(catalog.streams.size()) {
    for (const auto& [path, byte] : catalog.error_places) take(path, byte);
}

void DamageWatch::take(const std::string& path, std::uint64_t byte) {
    if (files_.empty()) {
        for (const Lane& lane : catalog_.lanes) {
            for (const PacketRun& run : lane.runs) files_.try_emplace(run.file->path, run.file, lane.stream_index);
        }
    }
    const auto home = files_.find(path);
    if (home == files_.end()) return;
    const auto& [file, stream_index] = home->second;
    streams_[stream_index].ahead.emplace(file->relative, byte);
}

void DamageWatch::take_new_errors() {
    for (const ErrorPlaces& places = problems_.error_places(); errors_taken_ < places.size(); ++errors_taken_)
        take(places[errors_taken_].first, places[errors_taken_].second);
}

bool DamageWatch::before(const EventView& event) {
    take_new_errors();
    Stream& stream = streams_[event.stream_index()];
    const std::size_t before = stream.ahead.size();
    const auto forget = [&](std::string_view file, std::uint64_t end_bytes) {
        stream.ahead.erase(stream.ahead.lower_bound({file, 0}), stream.ahead.lower_bound({file, end_bytes}));
    };
    if (before != 0 && stream.file != event.file()) forget(stream.file, UINT64_MAX);
    // What is said of this packet's own head, such as that it is cut short, bears on its end.
    if (before != 0) forget(event.file(), event.state().packet->offset_bytes);
    stream.file = event.file();
    return stream.ahead.size() != before;
}

bool DamageWatch::at_end(std::size_t stream_index) {
    take_new_errors();
    return !streams_[stream_index].ahead.empty();
}

}  // namespace weft::reader
