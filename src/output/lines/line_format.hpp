// What the formats with one line for each event share: a pattern for each class, made when it is first met, and the
// text of each stream's packet context, made once for each packet.
#pragma once

#include <weft/reader.hpp>

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "output/format.hpp"
#include "output/lines/pattern.hpp"

namespace weft::output {

class LineFormat : public Format {
public:
    explicit LineFormat(Buffer& buffer) : buffer_(buffer) {}

    void start(const Reader& reader) override {
        classes_.assign(reader.event_class_count(), std::nullopt);
        streams_.assign(reader.streams().size(), {});
        packets_.clear();
        labels_.clear();
    }

protected:
    // The line after its time. Conversion::insert stands for the packet's text.
    virtual Pattern compile_event(const EventView& event) = 0;
    virtual Pattern compile_packet(const EventView& event) = 0;
    // What comes before that pattern's text and is not the same for a whole stream class.
    virtual std::string packet_prefix(const EventView& /*event*/) { return {}; }

    // `out` is where the time ends.
    [[gnu::always_inline]] void finish_line(char* out, const EventView& event) {
        const detail::EventState& state = event.state();
        std::optional<Pattern>& pattern = classes_[state.layout->index];
        if (!pattern) [[unlikely]]
            (pattern = compile_event(event))->finish();
        PacketText& packet = streams_[state.packet->stream_index];
        if (packet.serial != state.packet->serial) [[unlikely]]
            renew(packet, event);
        const char* const text =
            packet.size <= packet.short_text.size() ? packet.short_text.data() : packet.text.data();
        buffer_.set_position(pattern->put(out, buffer_, state.at(nullptr), {text, packet.size}));
    }

    // One for each named type, however often it is used.
    Labels& labels_of(const FieldClass& type, const Labels::Style& style) {
        return labels_.try_emplace(type.mappings.get(), type, style).first->second;
    }

    Buffer& buffer_;

private:
    struct PacketText {
        std::uint64_t serial = 0, size = 0;
        std::array<char, Pattern::short_insert_bytes> short_text{};  // its start
        std::string text;
    };

    void renew(PacketText& packet, const EventView& event) {
        const auto [entry, is_new] = packets_.try_emplace(event.stream().stream_class);
        Pattern& pattern = entry->second;
        if (is_new) (pattern = compile_packet(event)).finish();
        packet.serial = event.state().packet->serial;
        packet.text = packet_prefix(event) + written_by([&](char* out, Buffer& buffer) {
                          return pattern.put(out, buffer, event.state().packet->context);
                      });
        packet.size = packet.text.size();
        packet.text.copy(packet.short_text.data(), packet.short_text.size());
    }

    std::vector<std::optional<Pattern>> classes_;
    std::vector<PacketText> streams_;
    std::map<const StreamClass*, Pattern> packets_;
    std::map<const void*, Labels> labels_;
};

}  // namespace weft::output
