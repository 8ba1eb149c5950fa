// What the formats with one line for each event share: a pattern for each class, made when it is first met, and the
// text of each stream's packet context, made once for each packet.
#pragma once

#include <weft/reader.hpp>

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "analysis/code/debug_info.hpp"
#include "output/format.hpp"
#include "output/lines/pattern.hpp"

namespace weft::output {

class LineFormat : public Format {
public:
    LineFormat(Buffer& buffer, DebugInfoStyle style) : buffer_(buffer) {
        if (style != DebugInfoStyle::none) debug_info_.emplace(style == DebugInfoStyle::full_paths);
    }

    void start(const Reader& reader) override {
        classes_.assign(reader.event_class_count(), std::nullopt);
        streams_.assign(reader.streams().size(), {});
        packets_.clear();
        labels_.clear();
        if (debug_info_) debug_info_->start(pass_of(reader));
    }
    void end_round() override {
        if (debug_info_) debug_info_->finish();
    }
    void finish() override { end_round(); }

protected:
    // The line after its time. Conversion::insert stands for the packet's text. It has a second part only if it was
    // asked for with debug info, which goes between the two.
    struct Line {
        Pattern first;
        std::optional<Pattern> second;
    };

    virtual Line compile_event(const EventView& event, bool has_debug_info) = 0;
    virtual std::string debug_text(const analysis::DebugInfo::Texts& texts) const = 0;
    virtual Pattern compile_packet(const EventView& event) = 0;
    // What comes before that pattern's text and is not the same for a whole stream class.
    virtual std::string packet_prefix(const EventView& /*event*/) { return {}; }

    // `out` is where the time ends.
    [[gnu::always_inline]] void finish_line(char* out, const EventView& event) {
        const detail::EventState& state = event.state();
        std::optional<Line>& line = classes_[state.layout->index];
        if (!line) [[unlikely]]
            compile(line, event);
        PacketText& packet = streams_[state.packet->stream_index];
        if (packet.serial != state.packet->serial) [[unlikely]]
            renew(packet, event);
        const char* const text =
            packet.size <= packet.short_text.size() ? packet.short_text.data() : packet.text.data();
        out = line->first.put(out, buffer_, state.at(nullptr), {text, packet.size});
        if (line->second) [[unlikely]]
            out =
                line->second->put(buffer_.append(out, debug_text(debug_info_->of(event))), buffer_, state.at(nullptr));
        buffer_.set_position(out);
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

    [[gnu::noinline]] void compile(std::optional<Line>& line, const EventView& event) {
        line = compile_event(event, debug_info_ && debug_info_->describes(event.class_index()));
        line->first.finish();
        if (line->second) line->second->finish();
    }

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

    std::optional<analysis::DebugInfo> debug_info_;
    std::vector<std::optional<Line>> classes_;
    std::vector<PacketText> streams_;
    std::map<const StreamClass*, Pattern> packets_;
    std::map<const void*, Labels> labels_;
};

}  // namespace weft::output
