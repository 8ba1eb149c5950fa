#include "output/lines/jsonl.hpp"

#include <fmt/core.h>

#include "output/lines/json_value.hpp"
#include "output/lines/line_format.hpp"
#include "output/lines/numbers.hpp"
#include "output/lines/quote.hpp"

namespace weft::output {
namespace {

class JsonlFormat final : public LineFormat {
public:
    JsonlFormat(Buffer& buffer, const JsonlOptions& options)
        : LineFormat{buffer, options.debug_info}, values_(options.labels) {}

    void write(const EventView& event) override {
        static const Snippet<8> start{R"({"ns":)"}, no_time{"null"};
        char* out = start.put(buffer_.position());
        if (const std::optional<Int128> ns = event.wide_ns(); !ns) {
            out = no_time.put(out);
        } else if (*ns >= digits::eight_digits && *ns == static_cast<std::uint64_t>(*ns)) {
            out = put_time(out, static_cast<std::uint64_t>(*ns));
        } else if (*ns == static_cast<std::int64_t>(*ns)) {
            out = put_decimal(out, static_cast<std::uint64_t>(*ns), true);
        } else {
            out = buffer_.append(out, fmt::format("{}", *ns));
        }
        finish_line(out, event);
    }

private:
    // All but the last eight digits change only ten times a second.
    char* put_time(char* out, std::uint64_t ns) {
        if (const std::uint64_t high = ns / digits::eight_digits; high != high_time_) [[unlikely]] {
            high_time_ = high;
            high_digits_ = Snippet<16>{std::to_string(high)};
        }
        return put_eight_digits(high_digits_.put(out), ns % digits::eight_digits);
    }

    std::string packet_prefix(const EventView& event) override {
        return fmt::format(R"({},"file":{},"context":{{)", event.stream().id, json_string(event.file()));
    }

    Pattern compile_packet(const EventView& event) override {
        Pattern pattern;
        add_context(pattern, event, true);
        return pattern;
    }

    Line compile_event(const EventView& event, bool has_debug_info) override {
        Line line;
        line.first.add_text(fmt::format(R"(,"name":{},"stream":)", json_string(event.name())));
        line.first.add_value(Conversion::insert, nullptr);
        add_context(line.first, event, false);
        Pattern& rest = has_debug_info ? line.second.emplace() : line.first;
        rest.add_text(R"(},"fields":)");
        values_.add(rest, *event.payload().place().node, false);
        rest.add_text("}\n");
        return line;
    }

    std::string debug_text(const analysis::DebugInfo::Texts& texts) const override {
        return fmt::format(R"(,"debug_info":{{"bin":{},"func":{},"src":{}}})", json_string(texts.binary),
                           json_string(texts.function), json_string(texts.source));
    }

    // The members that are in the packet, or the others.
    void add_context(Pattern& pattern, const EventView& event, bool in_packet) {
        const std::vector<NamedField> members =
            context_members(*event.state().layout, event.state().packet->context.node);
        for (const NamedField& member : members) {
            if (member.field.in_packet != in_packet) continue;
            pattern.add_text((&member == members.data() ? "" : ",") + json_string(member.name) + ":");
            values_.add(pattern, *member.field.node, in_packet);
        }
    }

    JsonValues values_;
    std::uint64_t high_time_ = 0;
    Snippet<16> high_digits_;
};

}  // namespace

std::unique_ptr<Format> make_jsonl_format(Buffer& buffer, const JsonlOptions& options) {
    return std::make_unique<JsonlFormat>(buffer, options);
}

}  // namespace weft::output
