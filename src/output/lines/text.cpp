#include "output/lines/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "output/lines/line_format.hpp"
#include "output/lines/quote.hpp"
#include "output/lines/text_time.hpp"
#include "reader/problem_log.hpp"
#include "schema/query.hpp"

namespace weft::output {

const std::set<std::string> name_words = {"all", "none", "payload", "arg", "args", "context", "ctx", "scope", "header"};
const std::set<std::string> field_words = {
    "all", "trace", "trace:hostname", "trace:domain", "trace:procname", "trace:vpid", "loglevel", "emf", "callsite"};

namespace {

using detail::Node;

constexpr std::string_view log_levels[] = {"EMERG",          "ALERT",         "CRIT",         "ERR",
                                           "WARNING",        "NOTICE",        "INFO",         "DEBUG_SYSTEM",
                                           "DEBUG_PROGRAM",  "DEBUG_PROCESS", "DEBUG_MODULE", "DEBUG_UNIT",
                                           "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG"};

struct Colors {
    std::string reset, value, label, field_name, event_name, time, unknown;
};
const Colors no_colors;
const Colors babeltrace_colors{
    "\33[0m", "\33[1m", "\33[1m", "\33[36m", "\33[1m\33[1m\33[35m", "\33[1m\33[1m\33[33m", "\33[1m\33[1m\33[31m"};

bool is_listed(const std::set<std::string>& words, std::initializer_list<const char*> spellings, bool by_default) {
    return words.empty() ? by_default : words.contains("all") || std::ranges::any_of(spellings, [&](const char* word) {
                                            return words.contains(word);
                                        });
}

std::span<const Node> children_of(const Node& node) { return {node.children, node.type->members.size()}; }

bool has_visible_member(const Node* structure) {
    return structure != nullptr && !std::ranges::all_of(children_of(*structure), [](const Node& member) {
               return is_bookkeeping(*member.type);
           });
}

class TextFormat final : public LineFormat {
public:
    TextFormat(Buffer& buffer, const TextOptions& options)
        : LineFormat{buffer, options.debug_info},
          options_(options),
          colors_(options.color ? babeltrace_colors : no_colors),
          header_names_(is_listed(options.names, {"header"}, false)),
          scope_names_(is_listed(options.names, {"scope"}, false)),
          context_names_(is_listed(options.names, {"context", "ctx"}, true)),
          payload_names_(is_listed(options.names, {"payload", "arg", "args"}, true)),
          time_(options, time_frame()) {}

    void write(const EventView& event) override {
        char* out = buffer_.position();
        finish_line(event.state().packet->has_clock ? time_.put(out, event.state()) : out, event);
    }

    void go_on_after(Int128 ns, std::uint64_t cycles) override { time_.go_on_after(ns, cycles); }

private:
    std::string shown(std::string_view text) const {
        return options_.for_terminal ? reader::printable(text) : std::string{text};
    }
    std::string painted(const std::string& color, std::string_view text) const {
        return color + shown(text) + colors_.reset;
    }
    std::string label(std::string_view name) const { return painted(colors_.label, name) + " = "; }

    TimeColumn::Frame time_frame() const {
        const std::string before = (header_names_ ? label("timestamp") : "[") + colors_.time;
        const std::string after_time = colors_.reset + (header_names_ ? "" : "] ");
        if (options_.no_delta) return {before, "", after_time};
        return header_names_ ? TimeColumn::Frame{before, after_time + ", " + label("delta"), ""}
                             : TimeColumn::Frame{before, after_time + "(", ") "};
    }

    // The properties of the trace and of the class that --fields asks for, in Babeltrace's order.
    std::vector<std::pair<std::string, std::string>> properties(const EventView& event) const {
        std::vector<std::pair<std::string, std::string>> found;
        const Schema& schema = *event.stream().trace->schema;
        for (const std::string name : {"hostname", "domain", "procname", "vpid"}) {
            const std::string word = "trace:" + name;
            if (!is_listed(options_.fields, {word.c_str()}, name != "domain")) continue;
            const auto* text = find_environment<std::string>(schema, name);
            const auto* number = find_environment<Int128>(schema, name);
            if (text == nullptr && number == nullptr) continue;
            const std::string value = text != nullptr ? *text : fmt::format("{}", *number);
            found.emplace_back(word, name == "vpid" ? "(" + value + ")" : value);
        }
        const EventClass& event_class = event.event_class();
        if (event_class.log_level && is_listed(options_.fields, {"loglevel"}, false)) {
            found.emplace_back(
                "loglevel", fmt::format("TRACE_{} ({})", log_levels[*event_class.log_level], *event_class.log_level));
        }
        if (!event_class.emf_uri.empty() && is_listed(options_.fields, {"emf"}, false))
            found.emplace_back("model.emf.uri", event_class.emf_uri);
        return found;
    }

    // The doubled comma after the trace's name, and the missing space, are Babeltrace's.
    std::string heading(const EventView& event) const {
        const std::string_view comma = header_names_ && event.state().packet->has_clock ? ", " : "";
        std::string text;
        const TraceInfo& trace = *event.stream().trace;
        if (is_listed(options_.fields, {"trace"}, false)) {
            text +=
                header_names_ ? fmt::format("{}{}{}, ", comma, label("trace"), shown(trace.name)) : shown(trace.name);
        }
        const auto all = properties(event);
        for (const auto& [name, value] : all) {
            text += header_names_ ? fmt::format("{}{}{}", comma, label(name), shown(value))
                                  : shown(value) + (&name == &all.back().first ? " " : ":");
        }
        const std::string name =
            event.name().empty() ? painted(colors_.unknown, "<unknown>") : painted(colors_.event_name, event.name());
        return text + (header_names_ ? fmt::format("{}{}{}, ", comma, label("name"), name) : name + ": ");
    }

    Pattern compile_packet(const EventView& event) override {
        Pattern pattern;
        if (const Node* context = event.state().packet->context.node; has_visible_member(context))
            add_field(pattern, *context, context_names_);
        return pattern;
    }

    Line compile_event(const EventView& event, bool has_debug_info) override {
        Line line;
        Pattern* pattern = &line.first;
        pattern->add_text(heading(event));
        std::string_view separator;
        const auto start_scope = [&](std::string_view name) {
            pattern->add_text(std::exchange(separator, ", "));
            if (scope_names_) pattern->add_text(label(name));
        };
        if (has_visible_member(event.state().packet->context.node)) {
            start_scope("stream.packet.context");
            pattern->add_value(Conversion::insert, nullptr);
        }
        const auto add_scope = [&](std::string_view name, const Node* root, bool with_names) {
            if (root == nullptr) return;
            start_scope(name);
            add_field(*pattern, *root, with_names);
        };
        const detail::EventLayout& layout = *event.state().layout;
        if (has_debug_info && layout.common_context != nullptr) {
            start_scope("stream.event.context");
            add_members(*pattern, *layout.common_context, context_names_);
            (pattern = &line.second.emplace())->add_text(" }");
        } else {
            add_scope("stream.event.context", layout.common_context, context_names_);
        }
        add_scope("event.context", layout.specific_context, context_names_);
        add_scope("event.fields", layout.payload, payload_names_);
        pattern->add_text("\n");
        return line;
    }

    std::string debug_text(const analysis::DebugInfo::Texts& texts) const override {
        const auto name = [&](std::string_view text) {
            return context_names_ ? painted(colors_.field_name, text) + " = " : "";
        };
        const auto member = [&](std::string_view own_name, const std::string& text) {
            return name(own_name) + colors_.value + c_string(text) + colors_.reset;
        };
        return fmt::format(", {}{{ {}, {}, {} }}", name("debug_info"), member("bin", texts.binary),
                           member("func", texts.function), member("src", texts.source));
    }

    // Without the closing brace.
    void add_members(Pattern& pattern, const Node& structure, bool with_names) {
        pattern.add_text("{");
        std::string_view separator = " ";
        for (const Node& member : children_of(structure)) {
            if (is_bookkeeping(*member.type)) continue;
            pattern.add_text(std::exchange(separator, ", "));
            if (with_names) pattern.add_text(painted(colors_.field_name, *member.name) + " = ");
            add_field(pattern, member, with_names);
        }
    }

    void add_painted(Pattern& pattern, std::string_view prefix, Conversion conversion, const Node& node) const {
        pattern.add_text(colors_.value);
        pattern.add_text(prefix);
        pattern.add_value(conversion, &node);
        pattern.add_text(colors_.reset);
    }

    void add_integer(Pattern& pattern, const Node& node) const {
        const FieldClass& type = *node.type;
        const unsigned base = type.kind == FieldKind::bit_array ? 16 : type.display_base;
        // Digits in another base would need sign extension past 64 bits.
        if (base == 10 || (type.length > 64 && type.kind == FieldKind::signed_integer))
            return add_painted(pattern, "", decimal_conversion(type), node);
        add_painted(pattern,
                    base == 16  ? "0x"
                    : base == 8 ? "0"
                                : "0b",
                    base == 16 && type.length <= 64 ? Conversion::hexadecimal : Conversion::other_base, node);
    }

    void add_number(Pattern& pattern, const Node& node) {
        const auto spell = [this](std::string_view text) { return colors_.value + c_string(text) + colors_.reset; };
        if (!node.type->mappings) return add_integer(pattern, node);
        if (node.kind == FieldKind::bit_array) {
            add_integer(pattern, node);
            return pattern.add_labels(Conversion::labels, node,
                                      labels_of(*node.type, {spell, "", " { ", " }", " { ", ", ", " }"}));
        }
        pattern.add_text("( ");
        pattern.add_labels(
            Conversion::labels, node,
            labels_of(*node.type, {spell, painted(colors_.unknown, "<unknown>"), "", "", "{ ", ", ", " }"}));
        pattern.add_text(" : container = ");
        add_integer(pattern, node);
        pattern.add_text(" )");
    }

    void add_field(Pattern& pattern, const Node& node, bool with_names) {
        switch (node.kind) {
            case FieldKind::boolean: return add_painted(pattern, "", Conversion::boolean, node);
            case FieldKind::floating_point: return add_painted(pattern, "", Conversion::six_digit_real, node);
            case FieldKind::string:
                return add_painted(
                    pattern, "",
                    node.type->encoding == Encoding::utf8 ? Conversion::c_string : Conversion::wide_c_string, node);
            case FieldKind::blob:
                pattern.add_text("{");
                pattern.add_value(Conversion::hexadecimal_bytes, &node);
                return pattern.add_text(" }");
            case FieldKind::structure: add_members(pattern, node, with_names); return pattern.add_text(" }");
            case FieldKind::array: {
                Pattern element;
                add_field(element, *node.children, with_names);
                pattern.add_text("[");
                pattern.add_list(node, std::move(element), {" ", ", ", with_names});
                return pattern.add_text(" ]");
            }
            case FieldKind::optional:
            case FieldKind::variant: {
                std::vector<Pattern> options(1);
                options[0].add_text("<none>");
                for (const Node& option : children_of(node)) {
                    options.emplace_back().add_text("{ ");
                    add_field(options.back(), option, with_names);
                    options.back().add_text(" }");
                }
                return pattern.add_choice(node, std::move(options));
            }
            default: return add_number(pattern, node);
        }
    }

    TextOptions options_;
    const Colors& colors_;
    bool header_names_, scope_names_, context_names_, payload_names_;
    TimeColumn time_;
};

}  // namespace

std::unique_ptr<Format> make_text_format(Buffer& buffer, const TextOptions& options) {
    return std::make_unique<TextFormat>(buffer, options);
}

}  // namespace weft::output
