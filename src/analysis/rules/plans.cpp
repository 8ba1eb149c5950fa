#include "analysis/rules/plans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "analysis/rules/guess.hpp"
#include "support/glob.hpp"
#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

bool is_wanted(const Rule& rule, Actions wanted) {
    const Action action = rule.action;
    if (is_of_mpi(action)) return wanted.mpi;
    if (action == Action::enter_timer || action == Action::leave_timer) return wanted.wakers;
    if (is_of_scheduler(action)) return wanted.scheduler;
    if (is_of_counter(action)) return wanted.counters;
    if (is_of_flow(action)) return wanted.flows;
    if (is_of_files(action)) return wanted.files;
    if (action == Action::define) return wanted.spans || wanted.counters || wanted.flows;
    const bool names_functions = (action >= Action::load_object && action <= Action::unload_object) ||
                                 (action <= Action::begin && rule.kind == SpanKind::function);
    return names_functions ? wanted.spans || wanted.code : is_of_program(action) ? wanted.code : wanted.spans;
}

FieldReader& context_in(ClassPlan& plan, Context context) { return plan.contexts[static_cast<std::size_t>(context)]; }
FieldReader& input_in(Step& step, Input input) { return step.inputs[static_cast<std::size_t>(input)]; }

}  // namespace

// The first file that gives a class an action has the only say on that action. So do the user's pairs over built-in
// rules with `ended_by`, and any rule over a guess. With a pair, nothing is guessed.
class Plans::Maker {
public:
    Maker(Plans& plans, Actions wanted) : plans_(plans), wanted_(wanted), claims_(plans.by_class_.size()) {}

    void add_pair(const Pair& pair, const Classes& classes) {
        has_pairs_ = true;
        const auto family = static_cast<std::uint32_t>(plans_.family_count_++);
        for (const Rule* rule : {&pair.end, &pair.begin}) add_pair_rule(*rule, family, classes);
    }

    void add_trace(std::size_t trace_index, const Classes& classes) {
        const std::vector<RuleBook::Use>& uses = plans_.rules_.of_trace(trace_index);
        bool guesses = !has_pairs_;
        for (const auto& [file, is_own_tracer] : uses) {
            has_fitted_ = false;
            for (const Rule& rule : file->rules) add_rule(*file, rule, classes);
            guesses &= !is_own_tracer || file->tracer.guesses;
            if (has_fitted_ || (is_own_tracer && !file->is_general())) plans_.files_[trace_index].push_back(file);
        }
        for (const Class& type : classes.all()) find_contexts(type, uses);
        const auto words = std::ranges::find_if(uses, [](const auto& use) { return !use.file->guess.begin.empty(); });
        if (guesses && wanted_.spans && words != uses.end()) add_guesses(trace_index, classes, words->file->guess);
        for (const Class& type : classes.all()) finish(type);
    }

private:
    struct Claims {
        std::vector<std::pair<Action, const RuleFile*>> actions;
        bool is_in_pair = false, is_left_out = false;
    };
    using Family = std::tuple<SpanKind, std::string_view, const void*>;

    ClassPlan& plan_of(const Class& type) { return plans_.by_class_[type.layout->index]; }
    Claims& claims_of(const Class& type) { return claims_[type.layout->index]; }

    // The end of a pair need not repeat its name.
    void add_pair_rule(const Rule& rule, std::uint32_t family, const Classes& classes) {
        if (!classes.has(rule.events[0]))
            throw std::invalid_argument{
                with_hint(fmt::format("no event is named `{}`", rule.events[0]), classes.name_hint(rule.events[0]))};
        classes.visit(rule.events, [&](const Class& type, std::string_view stem) {
            Compiled compiled = compile(rule, type, stem);
            if (compiled.lacking_field.empty() && rule.action == Action::begin)
                compiled.lacking_field = compiled.lacking_name_field;
            if (!compiled.lacking_field.empty()) {
                throw std::invalid_argument{
                    fmt::format("event `{}` has no integer or string `{}`; `weft info` lists its fields", type.name(),
                                compiled.lacking_field)};
            }
            plan_of(type).steps.emplace_back(std::move(compiled.step)).family = family;
            claims_of(type).is_in_pair = true;
        });
    }

    std::uint32_t span_family(const Family& family) {
        const auto [entry, is_new] = span_families_.try_emplace(family, plans_.family_count_);
        plans_.family_count_ += is_new ? 1 : 0;
        return entry->second;
    }

    // None if the class is taken, or does not fit.
    std::optional<Step> step_for(const RuleFile& file, const Rule& rule, const Class& type, std::string_view stem,
                                 bool yields) {
        Claims& claims = claims_of(type);
        claims.is_left_out |= bool{type.field(rule.unless_field)};
        const bool is_taken = std::ranges::any_of(claims.actions, [&](const auto& claim) {
            return (claim.first == rule.action && claim.second != &file) || (yields && claim.first <= Action::begin);
        });
        if (is_taken || (yields && claims.is_in_pair) || type.field(rule.unless_field)) return std::nullopt;
        Compiled compiled = compile(rule, type, stem);
        return compiled.fits() ? std::optional{std::move(compiled.step)} : std::nullopt;
    }

    void add_step(const RuleFile& file, const Rule& rule, const Class& type, Step step) {
        claims_of(type).actions.emplace_back(step.action, &file);
        has_fitted_ = true;
        if (!is_wanted(rule, wanted_)) return;
        if (step.action <= Action::begin) {
            const bool is_alone = !rule.ended_by.empty() && rule.family.empty();
            step.family = span_family({rule.kind, rule.family, is_alone ? &rule : nullptr});
        } else if (is_of_flow(step.action)) {
            step.family =
                flow_families_.try_emplace({rule.flow_kind, rule.family}, flow_families_.size()).first->second;
        }
        plan_of(type).steps.push_back(std::move(step));
    }

    void add_rule(const RuleFile& file, const Rule& rule, const Classes& classes) {
        if (!rule.only_beside.empty() && !classes.has(rule.only_beside)) return;
        if (!rule.unless_beside.empty() && classes.has(rule.unless_beside)) return;
        if (!rule.ended_by.empty()) return add_rule_with_ends(file, rule, classes);
        std::set<const Class*> done;
        classes.visit(rule.events, [&](const Class& type, std::string_view stem) {
            if (!done.insert(&type).second) return;
            if (std::optional<Step> step = step_for(file, rule, type, stem, false))
                add_step(file, rule, type, std::move(*step));
        });
    }

    // Only for the stems that have both events.
    void add_rule_with_ends(const RuleFile& file, const Rule& rule, const Classes& classes) {
        using Edges = std::vector<std::pair<const Class*, Step>>;
        std::map<std::string_view, std::pair<Edges, Edges>> by_stem;
        std::set<const Class*> done;
        for (const Rule& own : {rule, end_of(rule)}) {
            classes.visit(own.events, [&](const Class& type, std::string_view stem) {
                std::optional<Step> step = step_for(file, own, type, stem, file.path.empty());
                if (!step || !done.insert(&type).second) return;
                auto& [begins, ends] = by_stem[stem];
                (own.action == Action::begin ? begins : ends).emplace_back(&type, std::move(*step));
            });
        }
        for (auto& [stem, edges] : by_stem) {
            auto& [begins, ends] = edges;
            if (begins.empty() || ends.empty()) continue;
            const bool have_ids =
                std::ranges::all_of(begins, [](const auto& edge) { return bool{edge.second[Input::id]}; });
            const Step& first = begins.front().second;
            for (auto& [type, step] : ends) {
                if (!have_ids) input_in(step, Input::id) = {};
                if (first.has_fixed_name && !stem.empty()) step.name = first.name;
            }
            for (Edges* own : {&begins, &ends}) {
                for (auto& [type, step] : *own) add_step(file, rule, *type, std::move(step));
            }
        }
    }

    void find_contexts(const Class& type, const std::vector<RuleBook::Use>& uses) {
        ClassPlan& plan = plan_of(type);
        for (const RuleBook::Use& use : uses) {
            // One file's word on the thread is not to be mixed with another's.
            const bool has_thread = plan[Context::thread] || plan[Context::kernel_thread];
            for (std::size_t i = 0; i < context_count; ++i) {
                const auto context = static_cast<Context>(i);
                if (has_thread && context <= Context::kernel_thread) continue;
                for (const std::string& name : use.file->contexts[i]) {
                    if (plan.contexts[i]) break;
                    const FieldReader field = type.context(name, use.file->has_contexts_in_payload);
                    if (!fits_context(context, field)) continue;
                    plan.contexts[i] = field;
                    if (context == Context::time) plan.time_hz = use.file->tracer.time_hz;
                }
            }
        }
    }

    // The first of the names that all events of the pair have, as an integer.
    static std::string common_field(const GuessedPair& pair, const std::vector<std::string>& names) {
        const auto found = std::ranges::find_if(names, [&](const std::string& name) {
            const auto has_it = [&](const Class* type) { return type->field(name).is_integer(); };
            return std::ranges::all_of(pair.begins, has_it) && std::ranges::all_of(pair.ends, has_it);
        });
        return found != names.end() ? *found : "";
    }

    void add_guesses(std::size_t trace_index, const Classes& classes, const GuessWords& words) {
        for (const RuleBook::Use& use : plans_.rules_.of_trace(trace_index))
            classes.visit(use.file->guess.except,
                          [&](const Class& type, std::string_view /*stem*/) { claims_of(type).is_left_out = true; });
        std::vector<const Class*> unclaimed;
        for (const Class& type : classes.all()) {
            if (claims_of(type).actions.empty() && !claims_of(type).is_left_out) unclaimed.push_back(&type);
        }
        std::vector<std::string> thread_names;
        for (const RuleBook::Use& use : plans_.rules_.of_trace(trace_index)) {
            for (const Context context : {Context::thread, Context::kernel_thread})
                std::ranges::copy(use.file->contexts[static_cast<std::size_t>(context)],
                                  std::back_inserter(thread_names));
        }
        for (const GuessedPair& pair : guess_pairs(unclaimed, words)) {
            Rule rule;
            rule.kind = SpanKind::pair;
            rule.names = {{{pair.name}}};
            const std::string id = rule.fields[static_cast<std::size_t>(Input::id)].name = common_field(pair, words.id);
            const ClassPlan& first = plan_of(*pair.begins[0]);
            const FieldReader& context = first[Context::thread]          ? first[Context::thread]
                                         : first[Context::kernel_thread] ? first[Context::kernel_thread]
                                                                         : first[Context::pthread];
            std::string& thread = rule.fields[static_cast<std::size_t>(Input::thread)].name;
            if (!context) thread = common_field(pair, thread_names);
            Guess guess{
                pair.begins[0]->name(), pair.ends[0]->name(), context ? context.name() : thread, {}, trace_index};
            // An end with an id is not compared by name.
            const std::uint32_t family =
                span_family({SpanKind::pair, id.empty() ? "" : std::string_view{pair.begins[0]->name()}, this});
            for (const auto* own : {&pair.begins, &pair.ends}) {
                rule.action = own == &pair.begins ? Action::begin : Action::end;
                for (const Class* type : *own) {
                    plan_of(*type).steps.emplace_back(compile(rule, *type, "").step).family = family;
                    guess.classes.push_back(type->layout->index);
                }
            }
            plans_.guesses_.push_back(std::move(guess));
        }
    }

    void finish(const Class& type) {
        ClassPlan& plan = plan_of(type);
        std::ranges::stable_sort(plan.steps, {}, [](const Step& step) {
            return std::pair{step.action != Action::define, step.action};
        });
        if (!plan[Context::rank]) std::erase_if(plan.steps, [](const Step& step) { return is_of_mpi(step.action); });
        for (Step& step : plan.steps) {
            step.index = static_cast<std::uint32_t>(plans_.step_count_++);
            if (!wanted_.code) input_in(step, Input::caller) = {};
            if (step.action <= Action::begin && step[Input::thread])
                context_in(plan, Context::thread) = step[Input::thread];
        }
        if (plan[Context::thread].has_labels() && !plan[Context::thread_name])
            context_in(plan, Context::thread_name) = plan[Context::thread];
        if (plan[Context::thread].is_text())
            context_in(plan, Context::thread_label) = std::exchange(context_in(plan, Context::thread), {});
        const bool shares_stream_among_ranks = plan[Context::rank] && !plan[Context::rank].is_in_packet();
        plan.names_thread = plan[Context::thread] || plan[Context::kernel_thread] || plan[Context::pthread] ||
                            plan[Context::thread_label] || shares_stream_among_ranks;
        plans_.take_note_of(type.stream->stream_class, plan);
    }

    Plans& plans_;
    Actions wanted_;
    std::vector<Claims> claims_;  // by class
    std::map<Family, std::uint32_t> span_families_;
    std::map<std::pair<FlowKind, std::string_view>, std::uint32_t> flow_families_;
    bool has_pairs_ = false;
    bool has_fitted_ = false;  // a rule of the file at hand
};

Plans::Plans(reader::Pass& pass, const std::vector<Pair>& pairs, Actions wanted)
    : rules_(rules_of(pass)), by_class_(pass.catalog().event_class_count), files_(pass.catalog().traces.size()) {
    const reader::Catalog& catalog = pass.catalog();
    Maker maker{*this, wanted};
    if (!pairs.empty() && !by_class_.empty()) {
        Classes all;
        for (const reader::Catalog::Trace& trace : catalog.traces) all.add(*trace.plan);
        for (const Pair& pair : pairs) maker.add_pair(pair, all);
    }
    for (std::size_t i = 0; i < catalog.traces.size(); ++i) maker.add_trace(i, Classes{*catalog.traces[i].plan});
    stay_in_streams_ &= catalog.lanes.size() == catalog.streams.size();
}

// A function's name depends on what its process has loaded, but that matters only if there are functions.
void Plans::take_note_of(const StreamClass* stream, const ClassPlan& plan) {
    stay_in_streams_ &= !plan.names_thread;
    if (plan[Context::time] && !stream->clock) timed_by_field_.insert(stream);
    for (const Step& step : plan.steps) {
        actions_.emplace(step.action, stream);
        if (step[Input::previous_state]) telling_states_.insert(stream);
        has_flags_ |= bool{step[Input::linux_flags]};
        has_results_ |= step.action == Action::end && step[Input::result];
        has_mpi_ |= is_of_mpi(step.action);
        const bool is_edge = step.action <= Action::begin;
        has_kind_[static_cast<std::size_t>(step.kind)] |= is_edge;
        const bool nests_in_thread = is_edge && step.keys.empty() && step.kind != SpanKind::interrupt;
        has_own_thread_spans_ |= nests_in_thread && step.kind != SpanKind::pair;
        const bool is_in_stream = step.within == Within::stream && !step[Input::cpu];
        follows_processes_ |= (is_of_counter(step.action) && !is_in_stream) || step.action == Action::define_frame;
        const bool needs_order = step.kind == SpanKind::function || has_worst_cases(step.kind);
        stay_in_streams_ &= is_of_counter(step.action) || is_of_program(step.action) || is_of_mpi(step.action) ||
                            (step.action == Action::define && is_in_stream) || (nests_in_thread && !needs_order);
    }
}

std::vector<std::string> Plans::events_with(const reader::Catalog& catalog, bool (*is_wanted)(const Step&)) const {
    std::set<std::string> globs;
    catalog.visit_event_classes([&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
        if (std::ranges::any_of(by_class_[layout.index].steps, is_wanted))
            globs.insert(glob_for(layout.event_class->name));
    });
    return {globs.begin(), globs.end()};
}

bool Plans::has(Action action) const {
    const auto first = actions_.lower_bound({action, nullptr});
    return first != actions_.end() && first->first == action;
}

}  // namespace weft::analysis
