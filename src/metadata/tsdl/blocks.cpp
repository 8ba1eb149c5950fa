#include "metadata/tsdl/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "metadata/tsdl/types.hpp"
#include "schema/query.hpp"
#include "schema/uuid.hpp"
#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

constexpr std::string_view block_names[] = {"event", "stream", "trace", "env", "clock", "callsite"};

bool is_block_name(std::string_view word) { return std::ranges::count(block_names, word) != 0; }

// The keyword that a word at the top level is, or most likely stands for. Empty if there is none.
std::string keyword_meant_by(std::string_view word) {
    if (is_reserved(word)) return std::string{word};
    Suggestion suggestion{word};
    for (const std::string_view name : block_names) suggestion.offer(name);
    for (const std::string_view name : {"typealias", "typedef", "struct", "variant", "enum"}) suggestion.offer(name);
    return suggestion.best();
}

class BlockParser {
public:
    BlockParser(std::string_view text, std::optional<ByteOrder> packet_order, Diagnostics& diagnostics)
        : text_(text),
          packet_order_(packet_order),
          diagnostics_(diagnostics),
          lexer_(text, diagnostics),
          types_(lexer_, trace_, diagnostics) {}

    DraftTrace parse() {
        if (!packet_order_) check_signature();
        while (lexer_.peek().kind != Token::end) {
            const Token first = lexer_.peek();
            if (diagnostics_.attempt([this] { parse_top_level(); })) continue;
            // Without these, data would be decoded with a layout or at a rate that is not its own.
            const std::string keyword = keyword_meant_by(first.spelling);
            trace_.lost_a_stream |= keyword == "stream";
            trace_.lost_a_clock |= keyword == "clock";
            skip_declaration(first.position);
        }
        if (trace_text_.empty()) throw Error{nowhere, "without a valid `trace` block, no data can be read"};
        // What LTTng says only in CTF 2: its namespace, and that its clocks count from the epoch.
        if (tracer_name(trace_.shape).starts_with("lttng")) {
            trace_.shape.identity.name_space = "lttng.org,2009";
            for (ClockClass& clock : trace_.shape.clocks) clock.origin_is_unix_epoch = true;
        }
        return std::move(trace_);
    }

private:
    void check_signature() {
        constexpr std::string_view signature = "/* CTF 1.8";
        const char next = text_.size() > signature.size() ? text_[signature.size()] : ' ';
        diagnostics_.form().lacks_signature = !text_.starts_with(signature) || (next >= '0' && next <= '9');
        if (diagnostics_.form().lacks_signature)
            diagnostics_.violation(0, "the metadata does not start with `/* CTF 1.8 */`");
    }

    // After an error: goes to the end of the declaration or, where its braces do not match, to the next block.
    void skip_declaration(Position start) {
        types_.return_to_top_level();
        lexer_.restart_at(start);
        for (std::ptrdiff_t depth = 0; lexer_.peek().kind != Token::end;) {
            const Token token = lexer_.take();
            if (token.position != start && lexer_.at("{") && is_block_name(token.spelling))
                return lexer_.restart_at(token.position);
            if (token.spelling == "{") ++depth;
            if (token.spelling == "}") --depth;
            if (token.spelling == ";" && depth <= 0) return;
        }
    }

    void parse_top_level() {
        if (types_.parse_declaration()) return;
        const Token keyword = lexer_.peek();
        if (keyword.kind != Token::word) lexer_.fail_expecting("a declaration");
        if (!is_block_name(keyword.spelling)) {
            const std::string meant = keyword_meant_by(keyword.spelling);
            throw Error{keyword.position, fmt::format("`{}` starts no declaration", keyword.spelling),
                        meant.empty() || meant == keyword.spelling ? "" : did_you_mean(meant)};
        }
        lexer_.take();
        types_.budget().spend(2, keyword.position);
        Attributes attributes = types_.parse_attributes(keyword.spelling, keyword.position);
        const std::string_view block_text = lexer_.taken_since(keyword.position);
        if (!lexer_.accept(";"))
            diagnostics_.violation(keyword.position + block_text.size(), "expected `;` after this block");

        if (keyword.spelling == "event") add_event(attributes, keyword.position);
        if (keyword.spelling == "stream") add_stream(attributes, keyword.position);
        if (keyword.spelling == "trace") add_trace(attributes, keyword.position, block_text);
        if (keyword.spelling == "env") add_environment(attributes);
        if (keyword.spelling == "clock") add_clock(attributes, keyword.position);
    }

    void add_trace(Attributes& attributes, Position position, std::string_view text) {
        if (!trace_text_.empty()) {
            if (text != trace_text_)
                throw Error{position, "there is another `trace` block before this one", "the first one is used"};
            diagnostics_.violation(position, "the `trace` block is declared twice");
        }
        const auto major = attributes.unsigned_number("major");
        const auto minor = attributes.unsigned_number("minor");
        if (major != 1U || minor != 8U)
            diagnostics_.violation(position, "the `trace` block must have `major = 1` and `minor = 8`");
        static constexpr Choice orders[] = {{"le", 0}, {"be", 1}, {"network", 1}};
        // Each number that depends on it is refused if it is unknown.
        std::optional<ByteOrder> order;
        if (attributes.find("byte_order") == nullptr) {
            diagnostics_.violation(position, "this `trace` has no `byte_order`");
        } else {
            diagnostics_.forgive(
                [&] { order = attributes.choice("byte_order", orders) == 1 ? ByteOrder::big : ByteOrder::little; });
        }
        if (packet_order_ && order && packet_order_ != order) {
            diagnostics_.violation(attributes.position_of("byte_order"),
                                   "the metadata's packets have the other byte order");
        }
        trace_.native_byte_order = order;
        trace_.shape.uuid = attributes.uuid("uuid");
        if (trace_.shape.uuid) trace_.shape.identity.uid = format_uuid(*trace_.shape.uuid);
        trace_.packet_header = attributes.type("packet.header");
        attributes.finish();
        trace_text_ = text;
    }

    void add_environment(Attributes& attributes) {
        for (Attribute& attribute : attributes.all()) {
            if (attribute.kind == Attribute::type) continue;
            attribute.used = true;
            types_.budget().spend(1, attribute.position);
            if (attribute.kind == Attribute::number) {
                trace_.set_environment(attribute.name, attribute.number_value);
            } else {
                trace_.set_environment(attribute.name, std::move(attribute.text_value));
            }
        }
        attributes.finish();
    }

    void add_clock(Attributes& attributes, Position position) {
        ClockClass clock;
        if (attributes.find("name") == nullptr) diagnostics_.violation(position, "this `clock` has no `name`");
        clock.id = clock.identity.name = attributes.text("name").value_or("default");
        if (const std::optional<Uuid> uuid = attributes.uuid("uuid")) clock.identity.uid = format_uuid(*uuid);
        clock.description = attributes.text("description").value_or("");
        clock.frequency_hz = attributes.unsigned_number("freq").value_or(clock.frequency_hz);
        if (clock.frequency_hz == 0) throw Error{attributes.position_of("freq"), "a clock's frequency cannot be 0"};
        clock.precision_cycles = attributes.unsigned_number("precision");
        clock.origin_is_unix_epoch = attributes.boolean("absolute").value_or(false);
        const Int128 seconds = attributes.signed_number("offset_s").value_or(0);
        const Int128 cycles = attributes.signed_number("offset").value_or(0);
        set_offset(clock, seconds, cycles, position);
        attributes.finish();

        Form& form = diagnostics_.form();
        form.clock_lacks_frequency |= attributes.find("freq") == nullptr;
        form.clock_frequency_after_offset |= seconds != 0 && clock.frequency_hz != ClockClass{}.frequency_hz &&
                                             attributes.position_of("freq") > attributes.position_of("offset_s");
        form.clock_in_hexadecimal |= std::ranges::any_of(attributes.all(), &Attribute::is_hexadecimal);
        form.clock_offset_negative |= seconds < 0 || cycles < 0;

        std::vector<ClockClass>& clocks = trace_.shape.clocks;
        const auto [known, is_new] = clock_indexes_.emplace(clock.id, clocks.size());
        if (is_new) {
            clocks.push_back(std::move(clock));
        } else if (clocks[known->second] != clock) {
            diagnostics_.warning(position, fmt::format("there is another clock `{}` before this one", clock.id),
                                 "the first one is used");
        }
    }

    void add_stream(Attributes& attributes, Position position) {
        DraftStream stream{
            .position = position,
            .id = attributes.unsigned_number("id").value_or(0),
            .packet_context = attributes.type("packet.context"),
            .event_header = attributes.type("event.header"),
            .common_context = attributes.type("event.context"),
        };
        attributes.finish();
        trace_.add_stream(std::move(stream));
    }

    void add_event(Attributes& attributes, Position position) {
        DraftEvent event{.position = position};
        event.shape.name = attributes.text("name").value_or("");
        event.shape.id = attributes.unsigned_number("id").value_or(0);
        event.stream_id = attributes.unsigned_number("stream_id");
        const Int128 level = attributes.signed_number("loglevel").value_or(-1);
        if (level >= 0 && level <= 14) event.shape.log_level = static_cast<int>(level);
        event.shape.emf_uri = attributes.text("model.emf.uri").value_or("");
        event.specific_context = attributes.type("context");
        event.payload = attributes.type("fields");
        attributes.finish();
        trace_.events.push_back(std::move(event));
    }

    std::string_view text_;
    std::optional<ByteOrder> packet_order_;
    Diagnostics& diagnostics_;
    Lexer lexer_;
    DraftTrace trace_;
    TypeParser types_;
    std::string_view trace_text_;  // of the valid `trace` block, once there is one
    std::unordered_map<std::string, std::size_t> clock_indexes_;
};

}  // namespace

DraftTrace parse_tsdl(std::string_view text, std::optional<ByteOrder> packet_order, Diagnostics& diagnostics) {
    return BlockParser{text, packet_order, diagnostics}.parse();
}

}  // namespace weft::metadata
