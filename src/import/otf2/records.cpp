#include "import/otf2/records.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <tuple>

namespace weft::import::otf2 {
namespace {

using Kind = Record::Kind;
using analysis::EpochStep;

// Where and when a record is, for the functions that make ours of it.
struct Incoming {
    Record& add(Record record) const { return records.add(record, time, attributes); }

    Records& records;
    OTF2_TimeStamp time;
    const OTF2_AttributeList* attributes;
};

// The library's callback for a function without captures.
template <typename... Fields, typename Take>
void on(OTF2_EvtReaderCallbacks* callbacks,
        OTF2_ErrorCode (*set)(OTF2_EvtReaderCallbacks*,
                              OTF2_CallbackCode (*)(OTF2_LocationRef, OTF2_TimeStamp, std::uint64_t, void*,
                                                    OTF2_AttributeList*, Fields...)),
        Take /*take*/) {
    set(callbacks, [](OTF2_LocationRef /*location*/, OTF2_TimeStamp time, std::uint64_t /*position*/, void* data,
                      OTF2_AttributeList* attributes, Fields... fields) {
        try {
            Take{}(Incoming{*static_cast<Records*>(data), time, attributes}, fields...);
            return OTF2_CALLBACK_SUCCESS;
        } catch (const std::bad_alloc&) {
            return OTF2_CALLBACK_INTERRUPT;
        }
    });
}

template <Kind Which>
constexpr auto take_message = [](Incoming in, auto peer, auto communicator, auto tag, auto bytes, auto... request) {
    in.add({.kind = Which,
            .has_request = sizeof...(request) != 0,
            .subject = communicator,
            .peer = peer,
            .tag = tag,
            .bytes = bytes,
            .request = (request + ... + 0)});
};
template <Kind Which>
constexpr auto take_request =
    [](Incoming in, auto request) { in.add({.kind = Which, .has_request = true, .request = request}); };

constexpr auto take_collective_end = [](Incoming in, auto operation, auto communicator, auto root, auto sent,
                                        auto received, auto... request) {
    in.add({.kind = Kind::collective_end,
            .code = operation,
            .has_request = sizeof...(request) != 0,
            .subject = communicator,
            .peer = root,
            .bytes = std::max(sent, received),
            .request = (request + ... + 0)});
};

void add_epoch(Incoming in, OTF2_RmaWinRef window, std::uint32_t target, EpochStep step) {
    in.add({.kind = Kind::epoch, .code = static_cast<std::uint8_t>(step), .subject = window, .peer = target});
}

void add_access(Incoming in, OTF2_RmaWinRef window, std::uint32_t target, std::size_t operation, std::uint64_t bytes) {
    in.add({.kind = Kind::access,
            .code = static_cast<std::uint8_t>(operation),
            .subject = window,
            .peer = target,
            .bytes = bytes});
}

void add_metrics(Incoming in, OTF2_MetricRef metric, std::uint8_t count, const OTF2_Type* types,
                 const OTF2_MetricValue* values) {
    const std::vector<std::uint32_t>& members = in.records.definitions().metrics(metric);
    for (std::size_t i = 0; i < std::min<std::size_t>(count, members.size()); ++i) {
        const double value = types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                             : types[i] == OTF2_TYPE_INT64 ? static_cast<double>(values[i].signed_int)
                                                           : static_cast<double>(values[i].unsigned_int);
        in.add({.kind = Kind::metric, .subject = members[i], .bytes = std::bit_cast<std::uint64_t>(value)});
    }
}

void listen_to_code(OTF2_EvtReaderCallbacks* to) {
    on(to, OTF2_EvtReaderCallbacks_SetEnterCallback,
       [](Incoming in, auto region) { in.add({.kind = Kind::enter, .subject = region}); });
    on(to, OTF2_EvtReaderCallbacks_SetLeaveCallback,
       [](Incoming in, auto region) { in.add({.kind = Kind::leave, .subject = region}); });
    on(to, OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback, [](Incoming in, auto id, auto) {
        const Definitions::Context& context = in.records.definitions().contexts(id);
        in.add({.kind = Kind::enter, .subject = context.region, .peer = context.parent});
    });
    on(to, OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback, [](Incoming in, auto id) {
        in.add({.kind = Kind::leave, .subject = in.records.definitions().contexts(id).region});
    });
    on(to, OTF2_EvtReaderCallbacks_SetCallingContextSampleCallback, [](Incoming in, auto id, auto, auto generator) {
        in.add({.kind = Kind::sample, .subject = id, .bytes = in.records.definitions().sample_periods_ns(generator)});
    });
    on(to, OTF2_EvtReaderCallbacks_SetMetricCallback, [](Incoming in, auto... fields) { add_metrics(in, fields...); });
    on(to, OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback,
       [](Incoming in, auto mode) { in.add({mode == OTF2_MEASUREMENT_ON ? Kind::resume : Kind::pause}); });
    on(to, OTF2_EvtReaderCallbacks_SetParameterIntCallback, [](Incoming in, auto parameter, auto) {
        if (const std::optional<Extra> extra = in.records.definitions().extras(parameter))
            in.add({Kind::extra, static_cast<std::uint8_t>(*extra)});
    });
    on(to, OTF2_EvtReaderCallbacks_SetIoOperationBeginCallback,
       [](Incoming in, auto handle, auto mode, auto flags, auto bytes, auto id) {
           in.add({.kind = Kind::io_begin,
                   .code = mode,
                   .has_request = (flags & OTF2_IO_OPERATION_FLAG_NON_BLOCKING) != 0,
                   .is_collective = (flags & OTF2_IO_OPERATION_FLAG_COLLECTIVE) != 0,
                   .subject = handle,
                   .bytes = bytes,
                   .request = id});
       });
    on(to, OTF2_EvtReaderCallbacks_SetIoOperationCompleteCallback, [](Incoming in, auto handle, auto bytes, auto id) {
        in.add({.kind = Kind::io_end, .subject = handle, .bytes = bytes, .request = id});
    });
}

void listen_to_mpi(OTF2_EvtReaderCallbacks* to) {
    on(to, OTF2_EvtReaderCallbacks_SetMpiSendCallback, take_message<Kind::send>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiIsendCallback, take_message<Kind::send>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiRecvCallback, take_message<Kind::receive>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiIrecvCallback, take_message<Kind::receive>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback, take_request<Kind::send_done>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback, take_request<Kind::post>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback, take_request<Kind::cancel>);
    on(to, OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback, take_request<Kind::collective_begin>);
    on(to, OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback,
       [](Incoming in) { in.add({Kind::collective_begin}); });
    on(to, OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback, take_collective_end);
    on(to, OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback, take_collective_end);

    on(to, OTF2_EvtReaderCallbacks_SetRmaCollectiveBeginCallback,
       [](Incoming in) { in.add({.kind = Kind::collective_begin, .is_of_window = true}); });
    on(to, OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback,
       [](Incoming in, auto operation, auto, auto window, auto...) {
           in.add({.kind = Kind::collective_end, .code = operation, .is_of_window = true, .subject = window});
       });
    on(to, OTF2_EvtReaderCallbacks_SetRmaGroupSyncCallback, [](Incoming in, auto, auto window, auto group) {
        in.add({.kind = Kind::group_sync, .subject = window, .peer = group});
    });
    constexpr auto take_lock = [](Incoming in, auto window, auto target, auto, auto type) {
        add_epoch(in, window, target, type == OTF2_LOCK_SHARED ? EpochStep::lock_shared : EpochStep::lock_exclusive);
    };
    on(to, OTF2_EvtReaderCallbacks_SetRmaRequestLockCallback, take_lock);
    on(to, OTF2_EvtReaderCallbacks_SetRmaAcquireLockCallback, take_lock);
    on(to, OTF2_EvtReaderCallbacks_SetRmaReleaseLockCallback,
       [](Incoming in, auto window, auto target, auto) { add_epoch(in, window, target, EpochStep::unlock); });
    on(to, OTF2_EvtReaderCallbacks_SetRmaSyncCallback,
       [](Incoming in, auto window, auto target, auto) { add_epoch(in, window, target, EpochStep::flush); });
    on(to, OTF2_EvtReaderCallbacks_SetRmaPutCallback,
       [](Incoming in, auto window, auto target, auto bytes, auto) { add_access(in, window, target, 0, bytes); });
    on(to, OTF2_EvtReaderCallbacks_SetRmaGetCallback,
       [](Incoming in, auto window, auto target, auto bytes, auto) { add_access(in, window, target, 1, bytes); });
    on(to, OTF2_EvtReaderCallbacks_SetRmaAtomicCallback,
       [](Incoming in, auto window, auto target, auto type, auto sent, auto...) {
           const auto* known = std::ranges::find(atomic_types, type);
           constexpr std::size_t fetch_and_op = 2;
           add_access(
               in, window, target,
               first_atomic_operation + (known != atomic_types.end() ? known - atomic_types.begin() : fetch_and_op),
               sent);
       });
}

}  // namespace

Records::Records(OTF2_Reader* reader, const Definitions& definitions, OTF2_LocationRef location)
    : definitions_(definitions) {
    const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)> callbacks{
        OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete};
    listen_to_code(callbacks.get());
    listen_to_mpi(callbacks.get());
    OTF2_EvtReader* events = OTF2_Reader_GetEvtReader(reader, location);
    std::uint64_t count = 0;
    OTF2_ErrorCode status = OTF2_ERROR_INVALID;
    if (events != nullptr) {
        OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks.get(), this);
        status = OTF2_Reader_ReadAllLocalEvents(reader, events, &count);
        OTF2_Reader_CloseEvtReader(reader, events);
    }
    if (status == OTF2_ERROR_INTERRUPTED_BY_CALLBACK) throw std::bad_alloc{};
    if (status != OTF2_SUCCESS) error_ = "its records cannot be read to their end: " + take_error();
    find_partners();
}

Record& Records::add(Record record, OTF2_TimeStamp time, const OTF2_AttributeList* attributes) {
    if (records_.size() >= Definitions::none) throw std::bad_alloc{};
    record.ns = definitions_.ns_of(time);
    record.first_attribute = static_cast<std::uint32_t>(attributes_.size());
    const std::uint32_t count = definitions_.is_from_weft ? OTF2_AttributeList_GetNumberOfElements(attributes) : 0;
    for (std::uint32_t index = 0; index < count; ++index) {
        OTF2_AttributeRef id = 0;
        OTF2_Type type = OTF2_TYPE_NONE;
        OTF2_AttributeValue value{};
        OTF2_AttributeList_GetAttributeByIndex(attributes, index, &id, &type, &value);
        if (const std::optional<Attribute> own = definitions_.attributes(id))
            attributes_.emplace_back(*own, type == OTF2_TYPE_UINT64 ? value.uint64 : value.callingContextRef);
    }
    return records_.emplace_back(record);
}

std::optional<std::uint64_t> Records::attribute(const Record& record, Attribute wanted) const {
    const std::size_t end = &record != &records_.back() ? (&record + 1)->first_attribute : attributes_.size();
    for (std::size_t index = record.first_attribute; index < end; ++index) {
        if (attributes_[index].first == wanted) return attributes_[index].second;
    }
    return std::nullopt;
}

void Records::find_partners() {
    std::vector<std::uint32_t> regions;
    // By the kind of the first record, what tells it from others of that kind, and its request.
    std::map<std::tuple<Kind, std::uint32_t, std::uint64_t>, std::uint32_t> open;
    for (std::uint32_t index = 0; index < records_.size(); ++index) {
        Record& record = records_[index];
        const std::uint32_t form = (record.has_request ? 1 : 0) + (record.is_of_window ? 2 : 0);
        const auto join = [&](std::uint32_t first) { records_[record.partner = first].partner = index; };
        const auto end = [&](Kind kind, std::uint32_t own_form) {
            const auto node = open.extract({kind, own_form, record.request});
            if (node) join(node.mapped());
            return !node.empty();
        };
        switch (record.kind) {
            case Kind::enter: regions.push_back(index); break;
            case Kind::leave:
                if (regions.empty()) break;
                join(regions.back());
                regions.pop_back();
                break;
            case Kind::send:
            case Kind::post:
            case Kind::collective_begin: open[{record.kind, form, record.request}] = index; break;
            case Kind::io_begin: open[{record.kind, record.subject, record.request}] = index; break;
            case Kind::send_done: end(Kind::send, form); break;
            case Kind::receive: end(Kind::post, form); break;
            case Kind::cancel:
                if (!end(Kind::post, form)) end(Kind::send, form);
                break;
            case Kind::extra:
                if (static_cast<Extra>(record.code) != Extra::abandon) break;
                record.has_request = true;
                record.request = attribute(record, Attribute::request).value_or(0);
                if (!end(Kind::post, 1)) end(Kind::send, 1);
                break;
            case Kind::collective_end: end(Kind::collective_begin, form); break;
            case Kind::io_end: end(Kind::io_begin, record.subject); break;
            default: break;
        }
    }
}

}  // namespace weft::import::otf2
