#include "analysis/code/debug_info.hpp"

#include <fmt/core.h>

#include "reader/earlier_events.hpp"

namespace weft::analysis {
namespace {

bool changes_objects(const Step& step) {
    return step.action >= Action::load_object && step.action <= Action::unload_object;
}

// As printf's %#x.
std::string offset_text(std::uint64_t offset) { return offset != 0 ? fmt::format("{:#x}", offset) : "0"; }

}  // namespace

void DebugInfo::start(reader::Pass& pass) {
    catalog_ = &pass.catalog();
    plans_.emplace(pass, std::vector<Pair>{}, Actions{.spans = false, .scheduler = false, .mpi = false, .code = true});
    if (names_) {
        names_->go_on_with(pass);
    } else {
        names_.emplace(pass);
    }
    const Selection changes{.events = plans_->events_with(*catalog_, changes_objects)};
    reader::visit_earlier_events(pass, [this](const EventView& event) { change_objects(event); });
    if (changes.events.empty()) return;
    changes_.emplace(pass, changes, unheard_, nullptr).stop_like(pass.merge());
    next_change_ = changes_->next();
}

DebugInfo::Process& DebugInfo::process_of(const EventView& event) {
    const ClassPlan& plan = (*plans_)[event.class_index()];
    return processes_[{catalog_->origins.by_stream[event.stream_index()],
                       plan[Context::pid_namespace].integer(event).value_or(0),
                       plan[Context::process].integer(event).value_or(0)}];
}

void DebugInfo::change_objects(const EventView& event) {
    for (const Step& step : (*plans_)[event.class_index()].steps) {
        if (!changes_objects(step) || !step.applies_to(event)) continue;
        Process& process = process_of(event);
        process.objects.change(step, event);
        // As in Babeltrace, a build id does not take back what was said before it. Only the tracer's own code runs
        // then.
        for (auto known = process.texts.begin(); known != process.texts.end();) {
            const LoadedObjects::Object* object = process.objects.at(known->first);
            const bool is_stale = object == nullptr || object->path != known->second.first;
            known = is_stale ? process.texts.erase(known) : std::next(known);
        }
    }
}

void DebugInfo::catch_up(Int128 ns) {
    for (; next_change_ != nullptr && next_change_->wide_ns().value_or(ns) <= ns; next_change_ = changes_->next())
        change_objects(*next_change_);
    if (next_change_ == nullptr) changes_.reset();
}

const DebugInfo::Texts& DebugInfo::of(const EventView& event) {
    catch_up(event.wide_ns().value_or(0));
    Process& process = process_of(event);
    const auto address =
        static_cast<std::uint64_t>(*(*plans_)[event.class_index()][Context::instruction].integer(event));
    const auto [entry, is_new] = process.texts.try_emplace(address);
    if (const LoadedObjects::Object* object = is_new ? process.objects.at(address) : nullptr)
        entry.value() = {object->path, describe(*object, address - object->bias)};
    return entry->second.second;
}

DebugInfo::Texts DebugInfo::describe(const LoadedObjects::Object& object, std::uint64_t address) {
    const symbols::ObjectFile* file = names_->file_of(object);
    if (file == nullptr && !object.build_id.empty()) return {};
    const auto shown = [&](const std::string& path) {
        return has_full_paths_ ? path : path.substr(path.rfind('/') + 1);
    };
    const symbols::ObjectFile::Site site = file != nullptr ? file->site_at(address) : symbols::ObjectFile::Site{};
    return {shown(names_->path_of(object)) + (object.is_relocated ? '+' : '@') + offset_text(address),
            site.function.empty() ? "" : site.function + '+' + offset_text(site.offset),
            site.file.empty() ? "" : fmt::format("{}:{}", shown(site.file), site.line)};
}

}  // namespace weft::analysis
