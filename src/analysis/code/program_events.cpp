#include "analysis/code/program_events.hpp"

namespace weft::analysis {
namespace {

// No sum of these overflows.
std::int64_t bounded_ns(const Step& step, const TakenEvent& event) {
    return static_cast<std::int64_t>(std::min(step.bits(Input::length, event.view), std::uint64_t{1} << 44));
}

}  // namespace

void ProgramEvents::take(const Step& step, const TakenEvent& event) {
    switch (step.action) {
        case Action::load_object:
        case Action::identify_object:
        case Action::unload_object: return code_.change_objects(step, event);
        case Action::define_frame: return code_.define_frame(step, event);
        case Action::sample: return sample(step, event);
        case Action::describe_process: return describe_process(step, event);
        case Action::use_file: return use_file(step, event);
        case Action::skip_calls:
            if (const NameId name = code_.function_of(step, event); event.is_selected)
                sink_.skipped(name, step.bits(Input::value, event.view));
            return;
        default:
            if (event.is_selected) sink_.lacked_core(track_of(event), event.ns, bounded_ns(step, event));
            if (calls_ != nullptr) calls_->lack_core(track_of(event), event.ns, bounded_ns(step, event));
    }
}

std::string ProgramEvents::text(const Step& step, Input input, const TakenEvent& event) {
    return std::string{step[input].text(event.view, scratch_)};
}

void ProgramEvents::sample(const Step& step, const TakenEvent& event) {
    Sample sample{.ns = event.ns, .cpu_ns = bounded_ns(step, event), .track = track_of(event)};
    if (step[Input::address]) sample.frame = code_.frame_of(step, event);
    if (!event.is_selected) return;
    const SpanStacks::Frame* outer = stacks_.innermost(sample.track);
    if (outer != nullptr) sample.outer_path = outer->span.path;
    const bool has_path = sample.frame != no_frame && (outer == nullptr || sample.outer_path != Path::none);
    if (has_path) sample.path = paths_.path_of(sample.outer_path, sample.frame);
    sink_.sampled(sample);
    if (calls_ != nullptr) calls_->add_sample(sample);
}

void ProgramEvents::describe_process(const Step& step, const TakenEvent& event) {
    const std::optional<std::int64_t> rank = event.plan[Context::rank].integer(event.view);
    const std::string host = text(step, Input::host, event);
    if (calls_ != nullptr && rank >= 0 && rank <= INT32_MAX && !host.empty())
        calls_->set_host({event.origin, static_cast<std::int32_t>(*rank)}, host);
    sink_.described({.origin = event.origin,
                     .id = std::get<2>(threads_.process_of(event.view, event.plan)),
                     .rank = rank >= 0 ? rank : std::nullopt,
                     .host = host,
                     .command = text(step, Input::command, event),
                     .library = text(step, Input::library, event),
                     .cpu = step[Input::cpu].integer(event.view),
                     .cpu_count = step[Input::size].integer(event.view)});
}

void ProgramEvents::use_file(const Step& step, const TakenEvent& event) {
    if (!event.is_selected) return;
    sink_.used({.path = text(step, Input::path, event),
                .calls = step.bits(Input::value, event.view),
                .read_bytes = step.bits(Input::read_bytes, event.view),
                .written_bytes = step.bits(Input::written_bytes, event.view),
                .ns = step.bits(Input::length, event.view)});
}

}  // namespace weft::analysis
