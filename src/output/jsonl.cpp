#include "output/jsonl.hpp"

#include <fmt/core.h>

#include <set>
#include <span>

#include "output/line_format.hpp"
#include "output/numbers.hpp"
#include "output/quote.hpp"
#include "schema/query.hpp"

namespace weft::output {
namespace {

using detail::Node;

class JsonlFormat final : public LineFormat {
public:
    JsonlFormat(Buffer& buffer, const JsonlOptions& options) : LineFormat{buffer}, options_(options) {}

    void write(const EventView& event) override {
        static const Snippet<8> start{R"({"ns":)"}, no_time{"null"};
        char* out = start.put(buffer_.position());
        if (const std::optional<Int128> ns = event.wide_ns(); !ns) {
            out = no_time.put(out);
        } else if (*ns == static_cast<std::int64_t>(*ns)) {
            out = put_decimal(out, static_cast<std::uint64_t>(*ns), true);
        } else {
            out = buffer_.append(out, fmt::format("{}", *ns));
        }
        finish_line(out, event);
    }

private:
    enum class Bookkeeping : std::uint8_t { hidden, shown };

    std::string packet_prefix(const EventView& event) override {
        return fmt::format(R"({},"file":{},"context":{{)", event.stream().id, json_string(event.file()));
    }

    Pattern compile_packet(const EventView& event) override {
        Pattern pattern;
        std::set<std::string> keys;
        add_members(pattern, event.state().packet->context.node, keys, "", Bookkeeping::hidden);
        return pattern;
    }

    Pattern compile_event(const EventView& event) override {
        const detail::EventLayout& layout = *event.state().layout;
        Pattern pattern, in_packet_text;
        pattern.add_text(fmt::format(R"(,"name":{},"stream":)", json_string(event.name())));
        pattern.add_value(Conversion::insert, nullptr);
        std::set<std::string> context_keys, payload_keys;
        add_members(in_packet_text, event.state().packet->context.node, context_keys, "", Bookkeeping::hidden);
        add_members(pattern, layout.common_context, context_keys, "common.", Bookkeeping::shown);
        add_members(pattern, layout.specific_context, context_keys, "specific.", Bookkeeping::shown);
        pattern.add_text(R"(},"fields":{)");
        add_members(pattern, layout.payload, payload_keys, "", Bookkeeping::shown);
        pattern.add_text("}}\n");
        return pattern;
    }

    // `keys` are those that the object has so far. A name that is taken gets the prefix.
    void add_members(Pattern& pattern, const Node* structure, std::set<std::string>& keys, std::string_view prefix,
                     Bookkeeping bookkeeping) {
        if (structure == nullptr) return;
        for (const Node& member : std::span{structure->children, structure->count}) {
            if (bookkeeping == Bookkeeping::hidden && is_bookkeeping(*member.type)) continue;
            if (!keys.empty()) pattern.add_text(",");
            std::string key = *member.name;
            while (!keys.insert(key).second) key.insert(0, prefix);
            pattern.add_text(json_string(key) + ":");
            add_field(pattern, member, bookkeeping);
        }
    }

    void add_field(Pattern& pattern, const Node& node, Bookkeeping bookkeeping) {
        const FieldClass& type = *node.type;
        switch (node.kind) {
            case FieldKind::boolean: return pattern.add_value(Conversion::boolean, &node);
            case FieldKind::floating_point: return pattern.add_value(Conversion::json_real, &node);
            case FieldKind::string:
                return pattern.add_value(
                    type.encoding == Encoding::utf8 ? Conversion::json_string : Conversion::wide_json_string, &node);
            case FieldKind::blob:
                pattern.add_text("[");
                pattern.add_value(Conversion::decimal_bytes, &node);
                return pattern.add_text("]");
            case FieldKind::structure: {
                std::set<std::string> keys;
                pattern.add_text("{");
                add_members(pattern, &node, keys, "", bookkeeping);
                return pattern.add_text("}");
            }
            case FieldKind::array: {
                Pattern element;
                add_field(element, *node.children, bookkeeping);
                pattern.add_text("[");
                pattern.add_list(node, std::move(element), {"", ","});
                return pattern.add_text("]");
            }
            case FieldKind::optional:
            case FieldKind::variant: {
                std::vector<Pattern> options(1);
                options[0].add_text("null");
                for (const Node& option : std::span{node.children, type.members.size()})
                    add_field(options.emplace_back(), option, bookkeeping);
                return pattern.add_choice(node, std::move(options));
            }
            default:
                if (!options_.labels || !type.mappings) return pattern.add_value(decimal_conversion(type), &node);
                if (node.kind == FieldKind::bit_array)
                    return pattern.add_labels(Conversion::labels, node,
                                              labels_of(type, {json_string, "[]", "[", "]", "[", ",", "]"}));
                return pattern.add_labels(Conversion::labels_or_decimal, node,
                                          labels_of(type, {json_string, "", "", "", "[", ",", "]"}));
        }
    }

    JsonlOptions options_;
};

}  // namespace

std::unique_ptr<Format> make_jsonl_format(Buffer& buffer, const JsonlOptions& options) {
    return std::make_unique<JsonlFormat>(buffer, options);
}

}  // namespace weft::output
