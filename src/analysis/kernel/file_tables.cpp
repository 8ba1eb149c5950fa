#include "analysis/kernel/file_tables.hpp"

namespace weft::analysis {
namespace {

constexpr std::int64_t last_standard_descriptor = 2;

std::int64_t descriptor_in(const Step& step, Input input, const TakenEvent& event) {
    return static_cast<std::int32_t>(step[input].integer(event.view).value_or(-1));
}

}  // namespace

// A thread whose process the trace does not tell has a table of its own.
std::uint64_t FileTables::process_of(const TakenEvent& event) const {
    const std::optional<std::int64_t> id = threads_[event.thread].process_id;
    return id ? static_cast<std::uint64_t>(*id) : ~std::uint64_t{event.thread};
}

FlatMap<std::int64_t, FileTables::Descriptor>& FileTables::own_table(std::uint64_t process) {
    Table& table = tables_[origin_][process];
    if (table.use_count() != 1) table = std::make_shared<Table::element_type>(table ? *table : Table::element_type{});
    return *table;
}

// A tracer gives an empty path where it could not read it.
FileTables::FileId FileTables::intern(std::string_view path) {
    if (path.empty()) return no_file;
    if (const auto known = ids_.find(path); known != ids_.end()) return known->second;
    return ids_.emplace(files_.emplace_back(FileUse{std::string{path}}).path, ids_.size()).first->second;
}

FileTables::FileId FileTables::file_at(std::int64_t descriptor, const TakenEvent& event) {
    const auto table = tables_[origin_].find(process_of(event));
    if (table == tables_[origin_].end()) return no_file;
    const auto found = table->second->find(descriptor);
    const bool is_known =
        found != table->second->end() && !loss_times_.within(origin_, found->second.known_ns, event.ns);
    return is_known ? found->second.file : no_file;
}

void FileTables::close(std::int64_t descriptor, const TakenEvent& event) {
    if (file_at(descriptor, event) != no_file) own_table(process_of(event)).erase(descriptor);
}

// The dump of the state takes a while, and what the calls have told meanwhile is newer.
void FileTables::describe_file(const Step& step, const TakenEvent& event) {
    const Descriptor descriptor{intern(step[Input::path].text(event.view, scratch_)), event.ns};
    const auto describe = [&](std::int64_t process) {
        own_table(process).try_emplace(descriptor_in(step, Input::source, event), descriptor);
    };
    if (const std::optional<std::int64_t> process = step[Input::process].integer(event.view)) return describe(*process);
    const auto sharers = sharers_.find(Key{}.add(origin_).add(step.bits(Input::file_table, event.view)));
    if (sharers != sharers_.end()) std::ranges::for_each(sharers->second, describe);
}

void FileTables::follow_thread(const Step& step, const TakenEvent& event) {
    FlatMap<std::uint64_t, Table>& tables = tables_[origin_];
    const std::uint64_t own = process_of(event);
    if (step.action == Action::end_thread) {
        calls_.erase(event.thread);
        if (!threads_[event.thread].process_id || own == step.bits(Input::thread, event.view)) tables.erase(own);
        return;
    }
    const std::uint64_t child = step.bits(step[Input::process] ? Input::process : Input::thread, event.view);
    if (child == own) return;
    tables.erase(child);
    if (const auto parent = tables.find(own); parent != tables.end() && step[Input::process]) {
        Table shared = parent->second;
        tables[child] = std::move(shared);
    }
}

void FileTables::take(const Step& step, const TakenEvent& event) {
    origin_ = event.origin;
    if (origin_ >= tables_.size()) tables_.resize(origin_ + 1);
    if (is_of_scheduler(step.action)) return follow_thread(step, event);
    if (step.action == Action::describe_file) return describe_file(step, event);
    if (step.action == Action::describe_file_table) {
        std::vector<std::int64_t>& sharers = sharers_[Key{}.add(origin_).add(step.bits(Input::file_table, event.view))];
        const std::int64_t process = *step[Input::process].integer(event.view);
        if (sharers.empty() || sharers.back() != process) sharers.push_back(process);
        return;
    }
    if (threads_.advice_for(origin_, event.plan) != nullptr) return;
    switch (step.action) {
        case Action::finish_file_call: return finish_call(step, event);
        case Action::close_file: return close(descriptor_in(step, Input::source, event), event);
        case Action::close_some_files: {
            // Which of them is not recorded, and a call that has no rule may use the number again.
            const Table old = std::exchange(tables_[origin_][process_of(event)], nullptr);
            auto& kept = own_table(process_of(event));
            for (std::int64_t descriptor = 0; old && descriptor <= last_standard_descriptor; ++descriptor) {
                if (const auto found = old->find(descriptor); found != old->end()) kept.insert(*found);
            }
            return;
        }
        default:
            calls_[event.thread] = {
                event.ns,
                descriptor_in(step, Input::source, event),
                descriptor_in(step, Input::target, event),
                step.action == Action::open_file ? intern(definitions_.name_in(step, event)) : no_file,
                scheduler_.losses_of(event.thread),
                &step,
                event.is_selected};
    }
}

void FileTables::finish_call(const Step& step, const TakenEvent& event) {
    const auto found = calls_.find(event.thread);
    if (found == calls_.end()) return;
    const Call call = found->second;
    calls_.erase(found);
    const std::int64_t result = *step[Input::result].integer(event.view);
    const bool may_be_of_another = call.losses != scheduler_.losses_of(event.thread) ||
                                   (!threads_.has_scheduler(origin_) && loss_times_.within(origin_, call.ns, event.ns));
    if (result < 0 || may_be_of_another) return;
    if (call.step->action != Action::move_data) {
        const FileId file = call.step->action == Action::open_file ? call.file : file_at(call.source, event);
        if (file == no_file) return close(result, event);
        own_table(process_of(event))[result] = {file, event.ns};
        return;
    }
    for (const bool writes : {false, true}) {
        if (!call.is_selected || !(*call.step)[writes ? Input::target : Input::source]) continue;
        FileUse& use = use_of(writes ? call.target : call.source, event);
        ++use.calls;
        (writes ? use.written_bytes : use.read_bytes) += result;
        use.ns += static_cast<std::uint64_t>(std::max<Int128>(event.ns - call.ns, 0));
    }
}

FileUse& FileTables::use_of(std::int64_t descriptor, const TakenEvent& event) {
    if (const FileId file = file_at(descriptor, event); file != no_file) return files_[file];
    const Key key = Key{}.add(origin_).add(process_of(event)).add(descriptor);
    if (const auto known = unnamed_.find(key); known != unnamed_.end()) return files_[known->second];
    const Thread& thread = threads_[event.thread];
    const std::optional<std::int64_t> id = thread.process_id ? thread.process_id : thread.id;
    return files_[unnamed_[key] = intern(fmt::format("({}descriptor {} of {} {})", threads_.prefix_of(origin_),
                                                     descriptor, thread.process_id ? "process" : "thread",
                                                     id ? std::to_string(*id) : "unknown"))];
}

void FileTables::lose(std::uint32_t origin) {
    if (origin < tables_.size()) tables_[origin].clear();
}

void FileTables::finish(Sink& sink) {
    for (const FileUse& use : files_) {
        if (use.calls != 0) sink.used(use);
    }
}

}  // namespace weft::analysis
