#include "output/lines/json_value.hpp"

#include <set>
#include <span>
#include <utility>

#include "output/lines/quote.hpp"
#include "schema/query.hpp"

namespace weft::output {

using detail::Node;

std::vector<NamedField> context_members(const detail::EventLayout& layout, const Node* packet_context) {
    std::vector<NamedField> members;
    std::set<std::string> taken;
    for (const Node* root : {packet_context, layout.common_context, layout.specific_context}) {
        if (root == nullptr) continue;
        const bool in_packet = root == packet_context;
        for (const Node& member : std::span{root->children, root->count}) {
            if (in_packet && is_bookkeeping(*member.type)) continue;
            std::string name = *member.name;
            while (!taken.insert(name).second)
                name.insert(0, root == layout.specific_context ? "specific." : "common.");
            members.push_back({std::move(name), {&member, in_packet}});
        }
    }
    return members;
}

void JsonValues::add(Pattern& pattern, const Node& node, bool in_packet) {
    const FieldClass& type = *node.type;
    const auto add_labels = [&](Conversion conversion, const Labels::Style& style) {
        pattern.add_labels(conversion, node, labels_.try_emplace(type.mappings.get(), type, style).first->second);
    };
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
            const char* separator = "";
            pattern.add_text("{");
            for (const Node& member : std::span{node.children, node.count}) {
                if (in_packet && is_bookkeeping(*member.type)) continue;
                pattern.add_text(std::exchange(separator, ",") + json_string(*member.name) + ":");
                add(pattern, member, in_packet);
            }
            return pattern.add_text("}");
        }
        case FieldKind::array: {
            Pattern element;
            add(element, *node.children, in_packet);
            pattern.add_text("[");
            pattern.add_list(node, std::move(element), {"", ","});
            return pattern.add_text("]");
        }
        case FieldKind::optional:
        case FieldKind::variant: {
            std::vector<Pattern> options(1);
            options[0].add_text("null");
            for (const Node& option : std::span{node.children, type.members.size()})
                add(options.emplace_back(), option, in_packet);
            return pattern.add_choice(node, std::move(options));
        }
        default:
            if (!shows_labels_ || !type.mappings) return pattern.add_value(decimal_conversion(type), &node);
            if (node.kind == FieldKind::bit_array)
                return add_labels(Conversion::labels, {json_string, "[]", "[", "]", "[", ",", "]"});
            return add_labels(Conversion::labels_or_decimal, {json_string, "", "", "", "[", ",", "]"});
    }
}

std::string_view JsonValues::text(const FieldView& field, bool in_packet) {
    const auto [entry, is_new] = patterns_.try_emplace(field.place().node);
    if (is_new) {
        add(entry->second, *field.place().node, in_packet);
        entry->second.finish();
    }
    text_.clear();
    buffer_.set_position(entry->second.put(buffer_.position(), buffer_, field.place()));
    buffer_.flush();
    return text_;
}

}  // namespace weft::output
