#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "analysis/rules/built_in.hpp"
#include "analysis/rules/rule.hpp"
#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

// Each in the order of its enumeration.
constexpr std::string_view action_names[] = {"end",
                                             "begin",
                                             "count",
                                             "load_object",
                                             "identify_object",
                                             "define_frame",
                                             "sample",
                                             "skip_calls",
                                             "describe_process",
                                             "use_file",
                                             "lack_core",
                                             "switch_threads",
                                             "wake_thread",
                                             "wake_new_thread",
                                             "start_thread",
                                             "exec",
                                             "end_thread",
                                             "describe_thread",
                                             "send",
                                             "send_done",
                                             "send_failed",
                                             "post",
                                             "receive",
                                             "probe",
                                             "cancel",
                                             "abandon",
                                             "collective",
                                             "collective_done",
                                             "neighbour",
                                             "epoch",
                                             "access",
                                             "input_output",
                                             "polls",
                                             "pause",
                                             "resume"};
constexpr std::array<std::string_view, input_count> input_names{"thread_name",
                                                                "previous_name",
                                                                "host",
                                                                "command",
                                                                "library",
                                                                "build_id",
                                                                "path",
                                                                "id",
                                                                "thread",
                                                                "process",
                                                                "previous_thread",
                                                                "previous_state",
                                                                "is_relocated",
                                                                "value",
                                                                "cpu",
                                                                "peer",
                                                                "tag",
                                                                "communicator",
                                                                "bytes",
                                                                "request",
                                                                "number",
                                                                "pending",
                                                                "sequence",
                                                                "pattern",
                                                                "root",
                                                                "member",
                                                                "size",
                                                                "step",
                                                                "length",
                                                                "age",
                                                                "asleep",
                                                                "caller",
                                                                "address",
                                                                "offset",
                                                                "read_bytes",
                                                                "written_bytes",
                                                                "inside"};
constexpr std::array<std::string_view, context_count> context_names{
    "thread", "kernel_thread", "pthread", "thread_name", "process", "kernel_process", "pid_namespace", "cpu", "rank"};

[[noreturn]] void refuse(const toml::source_region& place, std::string_view message) {
    throw std::runtime_error{fmt::format("{}:{}: {}", place.path ? *place.path : "", place.begin.line, message)};
}

std::size_t place_among(std::span<const std::string_view> words, std::string_view word,
                        const toml::source_region& place) {
    if (const auto found = std::ranges::find(words, word); found != words.end()) return found - words.begin();
    Suggestion suggestion{word};
    for (const std::string_view known : words) suggestion.offer(known);
    refuse(place, with_hint(fmt::format("`{}` has no meaning here", word), suggestion.hint()));
}

template <typename Type>
const auto& expect(const toml::node& node, std::string_view description) {
    const auto* value = node.as<Type>();
    if (value == nullptr) refuse(node.source(), fmt::format("expected {}", description));
    return *value;
}

const std::string& text_in(const toml::node& node) { return expect<std::string>(node, "text").get(); }

std::vector<std::string> texts_in(const toml::node& node) {
    std::vector<std::string> texts;
    for (const toml::node& item : expect<toml::array>(node, "a list")) texts.push_back(text_in(item));
    return texts;
}

// Calls `take` with each key of a table, its place among `keys`, and its value.
template <typename Take>
void read_table(const toml::node& node, std::span<const std::string_view> keys, const Take& take) {
    for (const auto& [key, value] : expect<toml::table>(node, "a table"))
        take(key.str(), place_among(keys, key.str(), key.source()), value);
}

FieldName field_named(std::string_view text) {
    const bool is_optional = text.ends_with('?');
    return {std::string{text.substr(0, text.size() - (is_optional ? 1 : 0))}, is_optional};
}

std::vector<NamePart> name_in(const toml::node& node) {
    std::vector<NamePart> parts;
    for (std::string_view rest = text_in(node); !rest.empty();) {
        const std::size_t opening = rest.find('{'), closing = rest.find('}', opening);
        NamePart& part = parts.emplace_back(NamePart{std::string{rest.substr(0, opening)}});
        if (opening == rest.npos) break;
        if (closing == rest.npos) refuse(node.source(), "a `{` is never closed");
        const std::string_view inside = rest.substr(opening + 1, closing - opening - 1);
        part.has_stem = inside == "*";
        if (!part.has_stem) part.field = field_named(inside);
        rest.remove_prefix(closing + 1);
    }
    return parts;
}

Rule rule_in(const toml::node& node) {
    constexpr std::string_view keys[] = {"events", "only_beside", "unless_field", "does",   "kind",
                                         "family", "name",        "labels",       "fields", "keys"};
    Rule rule;
    read_table(node, keys, [&](std::string_view key, std::size_t /*place*/, const toml::node& value) {
        if (key == "events") rule.events = texts_in(value);
        if (key == "only_beside") rule.only_beside = text_in(value);
        if (key == "unless_field") rule.unless_field = text_in(value);
        if (key == "does") rule.action = static_cast<Action>(place_among(action_names, text_in(value), value.source()));
        if (key == "kind")
            rule.kind = static_cast<SpanKind>(place_among(span_kind_names, text_in(value), value.source()));
        if (key == "family") rule.family = text_in(value);
        if (key == "name") rule.name = name_in(value);
        if (key == "labels") rule.labels = texts_in(value);
        if (key == "keys") rule.keys = texts_in(value);
        if (key != "fields") return;
        read_table(value, input_names, [&](std::string_view /*key*/, std::size_t input, const toml::node& field) {
            rule.fields[input] = field_named(text_in(field));
        });
    });
    if (rule.events.empty() || !node.as_table()->contains("does"))
        refuse(node.source(), "a rule needs `events` and `does`");
    return rule;
}

void read_part(std::string_view part, const toml::node& node, RuleFile& file) {
    constexpr std::string_view tracer_keys[] = {"name", "streams_are_cpus", "thread_advice"};
    constexpr std::string_view environment_keys[] = {"host", "process"};
    if (part == "rule") {
        for (const toml::node& rule : expect<toml::array>(node, "[[rule]]")) file.rules.push_back(rule_in(rule));
    } else if (part == "context") {
        read_table(node, context_names, [&](std::string_view /*key*/, std::size_t context, const toml::node& value) {
            file.contexts[context] = texts_in(value);
        });
    } else if (part == "environment") {
        read_table(node, environment_keys, [&](std::string_view key, std::size_t /*place*/, const toml::node& value) {
            (key == "host" ? file.host_entries : file.process_entries) = texts_in(value);
        });
    } else {
        read_table(node, tracer_keys, [&](std::string_view key, std::size_t /*place*/, const toml::node& value) {
            if (key == "name") file.tracer = text_in(value);
            if (key == "streams_are_cpus") file.streams_are_cpus = expect<bool>(value, "true or false").get();
            if (key == "thread_advice") file.thread_advice = text_in(value);
        });
    }
}

}  // namespace

RuleFile parse_rule_file(std::string_view text, std::string_view file_name) {
    constexpr std::string_view parts[] = {"tracer", "context", "environment", "rule"};
    RuleFile file;
    try {
        read_table(
            toml::parse(text, file_name), parts,
            [&](std::string_view part, std::size_t /*place*/, const toml::node& node) { read_part(part, node, file); });
    } catch (const toml::parse_error& error) {
        refuse(error.source(), error.description());
    }
    return file;
}

std::span<const RuleFile> built_in_rules() {
    static const std::vector<RuleFile> files = [] {
        std::vector<RuleFile> parsed;
        for (const EmbeddedFile& file : rule_files()) parsed.push_back(parse_rule_file(file.bytes, file.name));
        return parsed;
    }();
    return files;
}

}  // namespace weft::analysis
