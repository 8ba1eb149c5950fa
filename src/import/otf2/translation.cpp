#include "import/otf2/translation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "reader/problem_log.hpp"

namespace weft::import::otf2 {
namespace {

using analysis::Pattern;

// OTF2 numbers communicators, windows and files each from 0, and Weft gives all of them a `comm`.
constexpr std::uint64_t window_ids = std::uint64_t{1} << 32, file_ids = std::uint64_t{2} << 32;
// Of the made-up object whose addresses are the calling contexts.
constexpr std::uint64_t object_start = 0x1000, object_bytes = UINT32_MAX;
constexpr std::size_t deepest_context = 1000;

// Weft's requests count from 1.
std::uint64_t request_of(const Record& record) { return record.has_request ? record.request + 1 : 0; }

std::optional<analysis::EpochStep> group_step_of(std::string_view call) {
    using analysis::EpochStep;
    if (call == "MPI_Win_post") return EpochStep::post;
    if (call == "MPI_Win_start") return EpochStep::start;
    if (call == "MPI_Win_complete") return EpochStep::complete;
    return call == "MPI_Win_wait" || call == "MPI_Win_test" ? std::optional{EpochStep::wait} : std::nullopt;
}

const std::string& path_of(const Definitions& definitions, const Definitions::Handle& handle) {
    return definitions.texts(definitions.file_names.contains(handle.file) ? definitions.file_names(handle.file)
                                                                          : handle.name);
}

}  // namespace

std::string symbols_of(const Definitions& definitions, const std::string& build_id) {
    std::string text;
    for (const auto& [id, context] : definitions.contexts) {
        const Definitions::Line& line = definitions.lines(context.line);
        const std::string& file = definitions.texts(line.file);
        text += fmt::format("{}\t{:x}\t{}\t{}\t{}\n", build_id, id,
                            reader::printable(definitions.name_of_region(context.region)),
                            file.empty() ? "??" : reader::printable(file), line.number);
    }
    return text;
}

void Translation::write(const Records& records, OTF2_LocationRef location, StreamWriter& stream) {
    records_ = &records;
    stream_ = &stream;
    rank_ = definitions_.rank_of(location);
    call_end_ = posted_receive_ = nullptr;
    defined_contexts_.clear();
    if (records.all().empty()) return;
    ns_ = records.all().front().ns;
    const std::uint32_t node = definitions_.processes(definitions_.locations(location).process).node;
    if (definitions_.host_names.contains(node) && described_ranks_.insert(rank_).second)
        put(Event::process_start, {definitions_.texts(definitions_.host_names(node)), std::string{}, -1, -1});
    for (const Record& record : records.all()) {
        ns_ = record.ns;
        if (&record == call_end_) call_end_ = nullptr;
        if (call_end_ == nullptr || !is_told_at_entry(record)) take(record);
    }
}

// Waits are found from the order in which ranks come to these.
bool Translation::is_told_at_entry(const Record& record) const {
    return record.kind == Record::Kind::group_sync || record.kind == Record::Kind::epoch ||
           (record.kind == Record::Kind::collective_begin && !definitions_.is_from_weft);
}

void Translation::take(const Record& record) {
    const Record* partner = records_->partner_of(record);
    switch (record.kind) {
        case Record::Kind::enter: return enter(record);
        case Record::Kind::leave:
            if (!records_->attribute(record, Attribute::is_unfinished))
                put(Event::region_exit, {definitions_.name_of_region(record.subject)});
            return;
        case Record::Kind::sample:
            if (const std::uint64_t cpu_ns = records_->attribute(record, Attribute::cpu_ns).value_or(record.bytes)) {
                const std::uint32_t caller = frame_of(definitions_.contexts(record.subject).parent);
                put(Event::sample, {cpu_ns, caller, object_start + record.subject, 0});
            }
            return;
        case Record::Kind::metric: {
            const Definitions::MetricMember& member = definitions_.metric_members(record.subject);
            const double value = std::bit_cast<double>(record.bytes) * member.factor;
            return put(Event::counter, {definitions_.texts(member.name), std::bit_cast<std::uint64_t>(value)});
        }
        case Record::Kind::pause: return put(Event::pause);
        case Record::Kind::resume: return put(Event::resume);
        case Record::Kind::extra: return take_extra(record);
        case Record::Kind::collective_begin:
            if (partner == nullptr) return;
            if (!record.is_of_window)
                return start_collective(record, communicator_id(partner->subject), partner->subject, *partner);
            return start_collective(record, window_ids + partner->subject, definitions_.windows(partner->subject),
                                    *partner);
        case Record::Kind::collective_end:
            if (record.has_request && partner != nullptr) put(Event::collective_done, {request_of(record)});
            return;
        case Record::Kind::group_sync:
        case Record::Kind::epoch:
        case Record::Kind::access: return use_window(record);
        case Record::Kind::io_begin: return start_io(record);
        case Record::Kind::io_end: return end_io(record);
        default: return pass_message(record);
    }
}

void Translation::enter(const Record& record) {
    const std::string& name = definitions_.name_of_region(record.subject);
    const std::uint32_t caller = frame_of(records_->attribute(record, Attribute::caller).value_or(record.peer));
    const std::optional<std::uint64_t> team_size = records_->attribute(record, Attribute::team_size);
    if (caller != 0 || team_size) {
        put(Event::region_enter_from, {name, caller, team_size.value_or(0)});
    } else {
        put(Event::region_enter, {name});
    }
    const Record* end = records_->partner_of(record);
    if (call_end_ != nullptr || end == nullptr || !name.starts_with("MPI_")) return;
    call_ = name;
    call_end_ = end;
    // Otherwise its time would count as the rank's own work, and the rank as slow.
    const bool may_wait = name.starts_with("MPI_Wait") || name.starts_with("MPI_Sendrecv");
    if (may_wait && end == &record + 1 && !definitions_.is_from_weft) put(Event::unknown_done);
    for (const Record* inner = &record; inner != end; ++inner) {
        if (is_told_at_entry(*inner)) take(*inner);
    }
    post_blocking_receive(record, *end);
}

// MPI matches receives in the order of their posts, and OTF2 has only the end of one that blocks.
void Translation::post_blocking_receive(const Record& entry, const Record& end) {
    const auto is_blocking_receive = [](const Record& inner) {
        return inner.kind == Record::Kind::receive && inner.partner == Definitions::none;
    };
    if (std::count_if(&entry, &end, is_blocking_receive) != 1) return;
    const Record& receive = *std::find_if(&entry, &end, is_blocking_receive);
    const std::int32_t peer = definitions_.membership(receive.subject, rank_).rank_at(receive.peer);
    if (peer < 0 || !survey_.can_pair(receive, rank_)) return;
    put(Event::post, {peer, receive.tag, communicator_id(receive.subject), 0});
    posted_receive_ = &receive;
}

// Defines it first, with its callers, if this thread has not.
std::uint32_t Translation::frame_of(std::uint64_t context) {
    if (defined_contexts_.empty() && !definitions_.contexts.empty()) {
        defined_contexts_.insert(Definitions::none);
        put(Event::object_loaded, {std::string{"calling contexts"}, object_start, object_bytes, build_id_});
    }
    if (!definitions_.contexts.contains(context)) return 0;
    std::vector<std::uint64_t> undefined;
    for (std::uint64_t id = context; undefined.size() < deepest_context && definitions_.contexts.contains(id) &&
                                     defined_contexts_.insert(id).second;
         id = definitions_.contexts(id).parent)
        undefined.push_back(id);
    for (auto id = undefined.rbegin(); id != undefined.rend(); ++id)
        put(Event::frame, {*id + 1, definitions_.contexts(*id).parent + 1, object_start + *id, 0});
    return static_cast<std::uint32_t>(context + 1);
}

std::uint64_t Translation::communicator_id(std::uint32_t communicator) {
    const std::uint64_t id = std::uint64_t{communicator} + 1;
    const std::string& name = definitions_.texts(definitions_.communicators(communicator).name);
    if (!name.empty() && named_handles_.insert(id).second) put(Event::name, {id, name});
    // All ranks may share one definition of MPI_COMM_SELF.
    const bool is_self = definitions_.groups(definitions_.communicators(communicator).group).is_self;
    return is_self ? id + (static_cast<std::uint64_t>(rank_ + 1) << 34) : id;
}

// Only Weft's own archives say what such a receive was for.
void Translation::post_in_vain(const Record& post, const Record& end) {
    const std::optional<std::uint64_t> communicator = records_->attribute(end, Attribute::comm);
    put(Event::post,
        {records_->attribute(end, Attribute::peer).value_or(-1), records_->attribute(end, Attribute::tag).value_or(-1),
         communicator ? communicator_id(static_cast<std::uint32_t>(*communicator)) : 0, request_of(post)});
}

void Translation::pass_message(const Record& record) {
    const Record* partner = records_->partner_of(record);
    if (record.kind == Record::Kind::post && partner != nullptr && partner->kind != Record::Kind::receive)
        return post_in_vain(record, *partner);
    if (record.kind == Record::Kind::cancel && partner != nullptr && partner->kind == Record::Kind::post)
        return put(Event::cancel, {request_of(record)});
    const Record* message =
        record.kind == Record::Kind::send || record.kind == Record::Kind::receive ? &record : partner;
    if (message == nullptr || (message->kind != Record::Kind::send && message->kind != Record::Kind::receive)) return;
    const std::int32_t peer = definitions_.membership(message->subject, rank_).rank_at(message->peer);
    if (peer < 0) return;
    if (message->kind == Record::Kind::receive && !survey_.can_pair(*message, rank_)) {
        if (message == &record) put(Event::unknown_done);
        return;
    }
    const std::uint64_t id = communicator_id(message->subject);
    // A request whose other record is missing would never be over.
    const std::uint64_t request = partner != nullptr ? request_of(record) : 0;
    const std::uint64_t number = records_->attribute(record, Attribute::number).value_or(0);
    switch (record.kind) {
        case Record::Kind::send: return put(Event::send, {peer, message->tag, id, message->bytes, request, number});
        case Record::Kind::send_done: return put(Event::send_done, {request});
        case Record::Kind::cancel: return put(Event::send_failed, {peer, message->tag, id});
        case Record::Kind::post: return put(Event::post, {peer, message->tag, id, request});
        default:
            if (partner == nullptr && &record != posted_receive_) put(Event::post, {peer, message->tag, id, 0});
            return put(Event::receive, {peer, message->tag, id, message->bytes, request, number});
    }
}

void Translation::start_collective(const Record& begin, std::uint64_t id, std::uint32_t communicator,
                                   const Record& end) {
    const Definitions::Membership own = definitions_.membership(communicator, rank_);
    if (own.size == 0) return;
    const auto attribute_or = [&](Attribute attribute, std::uint64_t usual) {
        return records_->attribute(begin, attribute).value_or(usual);
    };
    const Pattern pattern = end.peer == OTF2_COLLECTIVE_ROOT_THIS_GROUP ? Pattern::other : pattern_of(end.code);
    const bool has_root = pattern == Pattern::one_to_all || pattern == Pattern::all_to_one;
    put(Event::collective,
        {id, attribute_or(Attribute::sequence, ++sequences_[{rank_, id}]),
         attribute_or(Attribute::pattern, static_cast<std::uint64_t>(pattern)), has_root ? own.rank_at(end.peer) : -1,
         own.own_place, attribute_or(Attribute::bytes, end.bytes), request_of(end),
         attribute_or(Attribute::size, own.size)});
}

void Translation::use_window(const Record& record) {
    if (!definitions_.windows.contains(record.subject)) return;
    const Definitions::Membership own = definitions_.membership(definitions_.windows(record.subject), rank_);
    const std::uint64_t id = window_ids + record.subject;
    if (own.size == 0) return;
    if (record.kind == Record::Kind::access)
        return put(Event::access, {id, own.rank_at(record.peer), record.code, record.bytes});
    if (record.kind == Record::Kind::epoch) return put(Event::epoch, {id, own.rank_at(record.peer), record.code});
    const std::optional<analysis::EpochStep> step = call_end_ != nullptr ? group_step_of(call_) : std::nullopt;
    for (const std::int32_t peer : definitions_.groups(record.peer).ranks) {
        if (step) put(Event::epoch, {id, peer, static_cast<std::uint8_t>(*step)});
    }
}

// What MPI does in turn with the C library is on handles that have a parent.
void Translation::start_io(const Record& record) {
    const Definitions::Handle& handle = definitions_.handles(record.subject);
    if (call_end_ == nullptr || handle.communicator == Definitions::none || record.code > OTF2_IO_OPERATION_MODE_WRITE)
        return;
    const std::uint64_t id = file_ids + record.subject;
    if (named_handles_.insert(id).second) put(Event::file, {id, path_of(definitions_, handle)});
    put(Event::io, {id, record.code, record.bytes, request_of(record)});
    if (record.is_collective && !record.has_request && !definitions_.is_from_weft)
        start_collective(record, id, handle.communicator, {.code = OTF2_COLLECTIVE_OP_BARRIER});
}

void Translation::end_io(const Record& record) {
    const Record* begin = records_->partner_of(record);
    if (begin == nullptr) return;
    const Definitions::Handle& handle = definitions_.handles(record.subject);
    if (handle.communicator != Definitions::none) {
        if (begin->has_request) put(Event::io_done, {request_of(*begin)});
        return;
    }
    const std::uint64_t bytes = record.bytes != OTF2_UNDEFINED_UINT64 ? record.bytes : 0;
    put(Event::io_totals, {path_of(definitions_, handle), 1, begin->code == OTF2_IO_OPERATION_MODE_READ ? bytes : 0,
                           begin->code == OTF2_IO_OPERATION_MODE_WRITE ? bytes : 0, record.ns - begin->ns});
}

void Translation::take_extra(const Record& record) {
    const auto field = [&](Attribute attribute) { return records_->attribute(record, attribute).value_or(0); };
    const auto communicator = static_cast<std::uint32_t>(field(Attribute::comm));
    const std::uint64_t request = field(Attribute::request);
    const auto put_envelope = [&](Event event) {
        put(event, {field(Attribute::peer), field(Attribute::tag), communicator_id(communicator)});
    };
    switch (static_cast<Extra>(record.code)) {
        case Extra::polls:
            return put(Event::polls, {field(Attribute::count), field(Attribute::length_ns), field(Attribute::age_ns),
                                      field(Attribute::inside_ns), field(Attribute::asleep_ns)});
        case Extra::probe:
            put(Event::post, {field(Attribute::peer), field(Attribute::tag), communicator_id(communicator), 0});
            return put_envelope(Event::probe);
        case Extra::send_failed: return put_envelope(Event::send_failed);
        case Extra::neighbour:
            return put(Event::neighbour,
                       {communicator_id(communicator), field(Attribute::peer), field(Attribute::is_source)});
        case Extra::collective:
            return start_collective(
                record, communicator_id(communicator), communicator,
                {.code = OTF2_COLLECTIVE_OP_BARRIER, .has_request = request != 0, .request = request});
        case Extra::collective_done: return put(Event::collective_done, {request + 1});
        case Extra::cancel: return put(Event::cancel, {0});
        case Extra::abandon: return put(Event::abandon, {request + 1, field(Attribute::number)});
        case Extra::ready: return put(Event::ready, {field(Attribute::ready_ns)});
    }
}

}  // namespace weft::import::otf2
