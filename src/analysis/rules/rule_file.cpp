#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "analysis/rules/built_in.hpp"
#include "analysis/rules/rule.hpp"
#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

// Each list of words is in the order of its enumeration.
constexpr std::string_view action_words =
    "end begin define count count_each add subtract release allocate arrive depart describe_file_table describe_file "
    "open_file duplicate_file close_file close_some_files move_data finish_file_call load_object identify_object "
    "unload_object define_frame sample skip_calls describe_process use_file lack_core switch_threads wake_thread "
    "wake_new_thread "
    "start_thread exec end_thread describe_thread name_thread enter_timer leave_timer send send_done send_failed post "
    "receive probe cancel abandon collective collective_done neighbour epoch access input_output name_handle polls "
    "pause resume";
constexpr std::string_view input_words =
    "thread_name previous_name host command library build_id path id thread process previous_thread previous_state "
    "result linux_flags source target file_table sectors exponent is_relocated value cpu peer tag communicator bytes "
    "request number pending sequence pattern root member size step length age asleep caller address offset read_bytes "
    "written_bytes inside arguments";
constexpr std::string_view context_words =
    "thread kernel_thread pthread thread_name process kernel_process pid_namespace cpu rank host instruction time "
    "in_payload";
constexpr std::string_view within_words = "thread stream cpu process trace all";
constexpr std::string_view format_words = "plain duration device";
static_assert(std::ranges::count(action_words, ' ') == static_cast<int>(Action::resume));
static_assert(std::ranges::count(input_words, ' ') + 1 == input_count);

constexpr std::size_t most_name_parts = 32;

using Words = std::vector<std::string_view>;
using Place = toml::source_region;

Words split(std::string_view text, char separator = ' ') {
    Words words;
    for (std::size_t at = 0, next = 0; next != std::string_view::npos; at = next + 1)
        words.push_back(text.substr(at, (next = text.find(separator, at)) - at));
    return words;
}

[[noreturn]] void refuse(const Place& place, std::string_view message) {
    throw std::invalid_argument{fmt::format("{}:{}: {}", place.path ? *place.path : "", place.begin.line, message)};
}

std::size_t place_among(std::span<const std::string_view> words, std::string_view word, const Place& place) {
    constexpr std::size_t most_listed = 24;
    if (const auto found = std::ranges::find(words, word); found != words.end()) return found - words.begin();
    Suggestion suggestion{word};
    for (const std::string_view known : words) suggestion.offer(known);
    const std::string choices =
        fmt::format("use one of {}{}", fmt::join(words.first(std::min(words.size(), most_listed)), ", "),
                    words.size() > most_listed ? ", ..." : "");
    refuse(place,
           fmt::format("`{}` has no meaning here; {}", word, suggestion.best().empty() ? choices : suggestion.hint()));
}

template <typename Type>
const auto& expect(const toml::node& node, std::string_view description) {
    const auto* value = node.as<Type>();
    if (value == nullptr) refuse(node.source(), fmt::format("expected {}", description));
    return *value;
}

const std::string& text_in(const toml::node& node) { return expect<std::string>(node, "text").get(); }
bool truth_in(const toml::node& node) { return expect<bool>(node, "true or false").get(); }

template <typename Enumeration>
Enumeration choice_in(const toml::node& node, std::span<const std::string_view> words) {
    return static_cast<Enumeration>(place_among(words, text_in(node), node.source()));
}

// One item may stand for a list of it.
template <typename Take>
void read_list(const toml::node& node, const Take& take) {
    if (!node.is_array()) return take(node);
    for (const toml::node& item : *node.as_array()) take(item);
}

std::vector<std::string> texts_in(const toml::node& node) {
    std::vector<std::string> texts;
    read_list(node, [&](const toml::node& item) { texts.push_back(text_in(item)); });
    return texts;
}

std::vector<std::string> patterns_in(const toml::node& node) {
    std::vector<std::string> patterns = texts_in(node);
    for (const std::string& pattern : patterns) {
        if (std::ranges::count(pattern, '*') > 1)
            refuse(node.source(), fmt::format("`{}` has more than one `*`", pattern));
    }
    return patterns;
}

// Calls `take` with each key of a table, its place among `keys`, and its value.
template <typename Take>
void read_table(const toml::node& node, const Words& keys, const Take& take) {
    for (const auto& [key, value] : expect<toml::table>(node, "a table"))
        take(key.str(), place_among(keys, key.str(), key.source()), value);
}

FieldName field_named(std::string_view text) {
    const bool is_optional = text.ends_with('?');
    return {std::string{text.substr(0, text.size() - (is_optional ? 1 : 0))}, is_optional};
}

void read_conditions(const toml::node& node, const Condition& manner, std::vector<Condition>& conditions) {
    for (const auto& [key, values] : expect<toml::table>(node, "a table, such as { state = 1 }")) {
        Condition& condition = conditions.emplace_back(manner);
        condition.field = field_named(key.str());
        read_list(values, [&](const toml::node& value) {
            if (value.is_string() && !condition.tests_bits) return condition.globs.push_back(text_in(value));
            condition.numbers.push_back(
                expect<std::int64_t>(value, condition.tests_bits ? "an integer" : "an integer or text").get());
        });
    }
}

// The inputs without which an action would do nothing, or something wrong.
std::vector<Input> needed_inputs(Action action) {
    switch (action) {
        case Action::count: return {Input::value};
        case Action::release: return {Input::id};
        case Action::allocate: return {Input::id, Input::bytes};
        case Action::finish_file_call: return {Input::result};
        case Action::describe_file_table: return {Input::process, Input::file_table};
        case Action::describe_file: return {Input::source, Input::path};
        case Action::duplicate_file:
        case Action::close_file: return {Input::source};
        case Action::name_thread: return {Input::thread, Input::thread_name};
        default: break;
    }
    if (action >= Action::wake_thread && action <= Action::describe_thread) return {Input::thread};
    return {};
}

class FileReader {
public:
    RuleFile read(const toml::table& whole) {
        read_table(
            whole, split("tracer context environment guess rule"),
            [&](std::string_view part, std::size_t /*place*/, const toml::node& node) { read_part(part, node); });
        for (const auto& [name, use] : tables_) {
            if (use.table->within) continue;
            Suggestion suggestion{name};
            for (const auto& [other, known] : tables_) {
                if (known.table->within) suggestion.offer(other);
            }
            refuse(use.first_place, with_hint(fmt::format("no rule defines the table `{}`", name), suggestion.hint()));
        }
        return std::move(file_);
    }

private:
    struct TableUse {
        std::shared_ptr<Table> table;
        Place first_place;
        std::size_t key_count = 0;
    };

    std::shared_ptr<Table> table_named(const std::string& name, std::size_t key_count, const Place& place) {
        const TableUse& use =
            tables_.try_emplace(name, TableUse{std::make_shared<Table>(Table{name}), place, key_count}).first->second;
        if (use.key_count != key_count)
            refuse(place, fmt::format("the table `{}` has {} keys here, and {} in line {}", name, key_count,
                                      use.key_count, use.first_place.begin.line));
        return use.table;
    }

    void read_between_braces(std::string_view inside, const Place& place, NamePart& part) {
        const std::size_t bracket = inside.find('['), colon = inside.find(':');
        if (inside.empty()) refuse(place, "a `{}` needs a field's name");
        if (inside == "*") {
            part.has_stem = true;
        } else if (bracket != std::string_view::npos) {
            if (!inside.ends_with(']')) refuse(place, "write `{TABLE[FIELD]}`");
            std::string keys{inside.substr(bracket + 1, inside.size() - bracket - 2)};
            std::erase(keys, ' ');
            for (const std::string_view key : split(keys, ',')) part.keys.emplace_back(key);
            if (std::ranges::count(part.keys, "") != 0) refuse(place, "write `{TABLE[FIELD]}`");
            part.table = table_named(std::string{inside.substr(0, bracket)}, part.keys.size(), place);
        } else {
            part.field = field_named(inside.substr(0, colon));
            if (colon != std::string_view::npos)
                part.format =
                    static_cast<NameFormat>(place_among(split(format_words), inside.substr(colon + 1), place));
        }
    }

    Template template_in(const toml::node& node) {
        Template parts;
        for (std::string_view rest = text_in(node); !rest.empty();) {
            const std::size_t opening = rest.find('{'), closing = rest.find('}', opening);
            NamePart& part = parts.emplace_back(NamePart{std::string{rest.substr(0, opening)}});
            if (opening == rest.npos) break;
            if (closing == rest.npos) refuse(node.source(), "a `{` is never closed");
            read_between_braces(rest.substr(opening + 1, closing - opening - 1), node.source(), part);
            rest.remove_prefix(closing + 1);
        }
        if (parts.empty() || parts.size() > most_name_parts)
            refuse(node.source(), fmt::format("a name has some text, and at most {} fields", most_name_parts));
        return parts;
    }

    // The action is known by now.
    void read_rule_key(std::string_view key, const toml::node& value, Rule& rule) {
        const auto only_with = [&](bool holds, std::string_view actions) {
            if (!holds) refuse(value.source(), fmt::format("`{}` goes only with does = {}", key, actions));
        };
        const std::span kinds = std::span{span_kind_names}.first(static_cast<std::size_t>(SpanKind::running));
        if (key == "ended_by" || key == "component" || key == "may_nest")
            only_with(rule.action == Action::begin, "\"begin\"");
        if (key == "table") only_with(rule.action == Action::define, "\"define\"");
        if (key == "until") only_with(rule.action == Action::arrive, "\"arrive\"");
        if (key == "is_broadcast") only_with(rule.action == Action::depart, "\"depart\"");

        if (key == "events") rule.events = patterns_in(value);
        if (key == "ended_by") rule.ended_by = patterns_in(value);
        if (key == "only_beside") rule.only_beside = text_in(value);
        if (key == "unless_beside") rule.unless_beside = text_in(value);
        if (key == "unless_field") rule.unless_field = text_in(value);
        if (key == "when" || key == "unless" || key == "when_bits")
            read_conditions(value, {.is_negated = key == "unless", .tests_bits = key == "when_bits"}, rule.conditions);
        if (key == "kind" && is_of_flow(rule.action)) rule.flow_kind = choice_in<FlowKind>(value, flow_kind_names);
        if (key == "kind" && !is_of_flow(rule.action)) rule.kind = choice_in<SpanKind>(value, kinds);
        if (key == "until") rule.until = choice_in<SpanKind>(value, kinds);
        if (key == "within") rule.within = choice_in<Within>(value, split(within_words));
        if (key == "family") rule.family = text_in(value);
        if (key == "name") read_list(value, [&](const toml::node& name) { rule.names.push_back(template_in(name)); });
        if (key == "component") rule.component = template_in(value);
        if (key == "labels") rule.labels = std::make_shared<std::vector<std::string>>(texts_in(value));
        if (key == "keys") rule.keys = texts_in(value);
        if (key == "may_nest") rule.may_nest = truth_in(value);
        if (key == "is_broadcast") rule.is_broadcast = truth_in(value);
        if (key != "fields") return;
        read_table(value, inputs_, [&](std::string_view /*key*/, std::size_t input, const toml::node& field) {
            rule.fields[input] = field_named(text_in(field));
        });
    }

    Rule rule_in(const toml::node& node) {
        const toml::table& table = expect<toml::table>(node, "[[rule]]");
        const auto require = [&](bool holds, std::string_view message) {
            if (!holds) refuse(node.source(), message);
        };
        Rule rule;
        rule.line = node.source().begin.line;
        if (table.contains("does")) rule.action = choice_in<Action>(*table.get("does"), actions_);
        if (is_of_counter(rule.action)) rule.within = Within::process;
        if (rule.action == Action::define) rule.within = Within::trace;
        read_table(node, rule_keys_, [&](std::string_view key, std::size_t /*place*/, const toml::node& value) {
            read_rule_key(key, value, rule);
        });
        require(!rule.events.empty() && table.contains("does"), "a rule needs `events` and `does`");

        const auto has = [&](Input input) {
            const FieldName& field = rule.fields[static_cast<std::size_t>(input)];
            return !field.name.empty() && !field.is_optional;
        };
        for (const Input input : needed_inputs(rule.action))
            require(has(input), fmt::format("this rule needs `fields.{}`, without a `?`",
                                            inputs_[static_cast<std::size_t>(input)]));
        require(rule.action != Action::switch_threads || has(Input::thread) || has(Input::previous_thread),
                "this rule needs `fields.thread` or `fields.previous_thread`, without a `?`");
        require(std::ranges::count(rule.keys, "") == 0, "a key is the name of a field");
        require(!is_of_flow(rule.action) || !rule.keys.empty(), "this rule needs `keys`, in which both events agree");
        require(rule.action > Action::begin || rule.kind != SpanKind::function || rule.names.empty(),
                "a function is named by its address; use kind = \"call\"");
        const auto have_stars = [](const std::vector<std::string>& patterns) {
            return std::ranges::any_of(patterns,
                                       [](const std::string& text) { return text.find('*') != std::string::npos; });
        };
        require(rule.ended_by.empty() || have_stars(rule.events) == have_stars(rule.ended_by),
                "give both `events` and `ended_by` a `*`, or neither");
        if (rule.action != Action::define) return rule;

        require(table.contains("table") && !rule.keys.empty() && !rule.names.empty(),
                "this rule needs `table`, `keys` and `name`");
        rule.table = table_named(text_in(*table.get("table")), rule.keys.size(), node.source());
        require(rule.table->within.value_or(rule.within) == rule.within,
                "an earlier rule gives this table another `within`");
        rule.table->within = rule.within;
        return rule;
    }

    static Tracer::Sign sign_in(const toml::node& node) {
        Tracer::Sign sign;
        for (const auto& [key, value] : expect<toml::table>(node, "a table, such as { tracer_name = \"mine\" }")) {
            if (key == "events") sign.events = patterns_in(value);
            if (key != "events") sign.environment.emplace_back(key.str(), text_in(value));
        }
        return sign;
    }

    void read_tracer(const toml::node& node) {
        Tracer& tracer = file_.tracer;
        tracer.line = node.source().begin.line;
        const Words keys =
            split("name when imitated_by streams_are_cpus guesses thread_advice switch_advice idle_threads time_hz");
        read_table(node, keys, [&](std::string_view key, std::size_t /*place*/, const toml::node& value) {
            if (key == "name") tracer.name = text_in(value);
            if (key == "when") read_list(value, [&](const toml::node& sign) { tracer.signs.push_back(sign_in(sign)); });
            if (key == "imitated_by") tracer.imitated_by = patterns_in(value);
            if (key == "streams_are_cpus") tracer.streams_are_cpus = truth_in(value);
            if (key == "guesses") tracer.guesses = truth_in(value);
            if (key == "thread_advice") tracer.thread_advice = text_in(value);
            if (key == "switch_advice") tracer.switch_advice = text_in(value);
            if (key == "idle_threads") tracer.idle_threads = texts_in(value);
            if (key == "time_hz" && (tracer.time_hz = expect<std::int64_t>(value, "an integer").get()) <= 0)
                refuse(value.source(), "a rate is above 0");
        });
    }

    void read_part(std::string_view part, const toml::node& node) {
        if (part == "tracer") return read_tracer(node);
        if (part == "rule") {
            inputs_ = split(input_words);
            actions_ = split(action_words);
            rule_keys_ = split(
                "events ended_by does name fields kind family keys table within component when unless when_bits labels "
                "until may_nest is_broadcast only_beside unless_beside unless_field");
            for (const toml::node& rule : expect<toml::array>(node, "[[rule]], with two brackets"))
                file_.rules.push_back(rule_in(rule));
            return;
        }
        const Words keys = split(part == "context" ? context_words
                                 : part == "guess" ? "begin end id except"
                                                   : "host process");
        read_table(node, keys, [&](std::string_view key, std::size_t place, const toml::node& value) {
            if (key == "in_payload") {
                file_.has_contexts_in_payload = truth_in(value);
            } else if (part == "context") {
                file_.contexts[place] = texts_in(value);
                file_.context_lines[place] = value.source().begin.line;
            } else if (part == "guess") {
                *std::array{&file_.guess.begin, &file_.guess.end, &file_.guess.id, &file_.guess.except}[place] =
                    texts_in(value);
            } else {
                (key == "host" ? file_.host_entries : file_.process_entries) = texts_in(value);
            }
        });
    }

    RuleFile file_;
    std::map<std::string, TableUse> tables_;
    Words inputs_, actions_, rule_keys_;
};

}  // namespace

Rule end_of(const Rule& begin) {
    Rule end = begin;
    end.action = Action::end;
    end.events = begin.ended_by;
    end.names.clear();
    end.component.clear();
    end.conditions.clear();
    return end;
}

RuleFile parse_rule_file(std::string_view text, std::string_view file_name) {
    try {
        return FileReader{}.read(toml::parse(text, file_name));
    } catch (const toml::parse_error& error) {
        refuse(error.source(), error.description());
    }
}

BuiltInFile::BuiltInFile(std::string_view name, std::string_view text) : name_(name), text_(text) {
    const std::string_view rest = text.substr(text.find("[tracer]"));
    tracer_ = parse_rule_file(rest.substr(0, rest.find("\n\n")), name).tracer;
}

const RuleFile& BuiltInFile::rules() const {
    std::call_once(parsed_, [&] { rules_ = parse_rule_file(text_, name_); });
    return rules_;
}

const std::list<BuiltInFile>& built_in_files() {
    static const std::list<BuiltInFile> files = [] {
        std::list<BuiltInFile> all;
        for (const EmbeddedFile& file : rule_files()) all.emplace_back(file.name, file.bytes);
        all.sort([](const BuiltInFile& a, const BuiltInFile& b) {
            return a.tracer().signs.empty() < b.tracer().signs.empty();
        });
        return all;
    }();
    return files;
}

}  // namespace weft::analysis
