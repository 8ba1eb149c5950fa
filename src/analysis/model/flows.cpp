#include "analysis/model/flows.hpp"

namespace weft::analysis {

Flows::End* Flows::Waiting::find(const Key& key) {
    for (KeyMap<End>* ends : {&newer_, &older_}) {
        if (const auto found = ends->find(key); found != ends->end()) return &found.value();
    }
    return nullptr;
}

void Flows::Waiting::put(const Key& key, const End& end) {
    constexpr std::size_t least_kept = 65'536;
    if (newer_.size() >= least_kept) {
        older_.swap(newer_);
        newer_.clear();
    }
    newer_[key] = end;
}

std::uint32_t Flows::intern(std::string_view name) {
    if (const auto known = name_numbers_.find(name); known != name_numbers_.end()) return known->second;
    return name_numbers_.emplace(names_.emplace_back(name), name_numbers_.size()).first->second;
}

Flows::End Flows::end_at(const Step& step, const TakenEvent& event) {
    constexpr std::uint64_t sector_bytes = 512;
    const TrackId track = step.within == Within::cpu
                              ? threads_.track_of(threads_.cpu_of(event.view, event.plan), Track::Kind::interrupts)
                              : threads_.track_of(event.thread);
    const bool has_name = !step.name.empty();
    return {{event.ns, track, event.origin, event.is_selected},
            step.bits(Input::bytes, event.view) + sector_bytes * step.bits(Input::sectors, event.view),
            has_name ? intern(definitions_.name_in(step, event)) : no_name,
            event.thread,
            step.is_broadcast};
}

Flow Flows::flow_of(FlowKind kind, const End& departure, const End& arrival) {
    std::uint32_t name = arrival.name != no_name ? arrival.name : departure.name;
    if (name == no_name) name = intern(flow_kind_names[static_cast<std::size_t>(kind)]);
    return {kind, name, names_[name], departure.place, arrival.place, std::max(departure.bytes, arrival.bytes)};
}

void Flows::take(const Step& step, const TakenEvent& event) {
    Key key = scope_of(step.within, event, threads_);
    if (!step.add_keys(event.view, key.add(step.family))) return;
    step.action == Action::depart ? depart(step, key, event) : arrive(step, key, event);
}

// Several layers of one thread may each record the same broadcast.
void Flows::depart(const Step& step, const Key& key, const TakenEvent& event) {
    if (End* const earlier = departures_.find(key)) {
        if (step.flow_kind == FlowKind::request || loss_times_.within(event.origin, earlier->place.ns, event.ns)) {
            *earlier = end_at(step, event);
        } else if (step.flow_kind == FlowKind::message) {
            earlier->is_ambiguous |= !step.is_broadcast || earlier->thread != event.thread;
        }
        return;
    }
    const End departure = end_at(step, event);
    if (const End* arrival = step.flow_kind == FlowKind::message ? early_arrivals_.find(key) : nullptr) {
        const bool is_its_own = arrival->place.origin != event.origin;
        if (is_its_own) report(flow_of(step.flow_kind, departure, *arrival));
        early_arrivals_.erase(key);
        if (is_its_own && !step.is_broadcast) return;
    }
    departures_.put(key, departure);
}

// The keys of requests and delays come again and again, so after a loss an arrival may be that of a later departure.
void Flows::arrive(const Step& step, const Key& key, const TakenEvent& event) {
    if (const auto held = step.until ? held_.find(event.thread) : held_.end(); held != held_.end()) {
        give_up(held->second.flow);
        held_.erase(held);
    }
    const End* const found = departures_.find(key);
    if (found == nullptr) {
        if (has_several_origins_ && step.flow_kind == FlowKind::message) early_arrivals_.put(key, end_at(step, event));
        return;
    }
    const End departure = *found;
    if (!departure.is_broadcast) departures_.erase(key);
    const bool is_in_doubt =
        !departure.is_broadcast && (loss_times_.within(departure.place.origin, departure.place.ns, event.ns) ||
                                    loss_times_.within(event.origin, departure.place.ns, event.ns));
    if (departure.is_ambiguous || is_in_doubt) return;
    const Flow flow = flow_of(step.flow_kind, departure, end_at(step, event));
    if (!step.until) return report(flow);
    held_[event.thread] = {flow, *step.until};
}

// What was taken inside such a span was not taken for the next one.
void Flows::reach_with_held(const Step& step, const TakenEvent& event) {
    const auto held = held_.find(event.thread);
    if (held == held_.end() || held->second.until != step.kind) return;
    Flow flow = held->second.flow;
    held_.erase(held);
    if (step.action == Action::end || loss_times_.within(event.origin, flow.arrival.ns, event.ns)) return give_up(flow);
    flow.arrival.ns = event.ns;
    flow.arrival.is_selected = event.is_selected;
    report(flow);
}

void Flows::give_up(Flow flow) {
    flow.name_number = intern(std::string{flow.name} + ", until it is taken");
    flow.name = names_[flow.name_number];
    report(flow);
}

void Flows::report(const Flow& flow) {
    if (flow.departure.is_selected) sink_.flowed(flow);
}

void Flows::finish() {
    for (const auto& [thread, held] : std::exchange(held_, {})) give_up(held.flow);
}

}  // namespace weft::analysis
