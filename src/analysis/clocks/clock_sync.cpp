#include "analysis/clocks/clock_sync.hpp"

#include <fmt/core.h>

#include <map>

#include "analysis/clocks/clock_fit.hpp"
#include "analysis/rules/plans.hpp"
#include "reader/order/merge.hpp"
#include "support/count_text.hpp"
#include "support/time_text.hpp"

namespace weft::analysis {
namespace {

// The traces that share a clock, such as those of a kernel and of its user space.
struct ClockHost {
    std::string name;   // as the traces have it, and empty if they do not
    std::string label;  // for the user
    std::string clock_uid;
    std::vector<std::size_t> traces;
    bool has_scheduler = false, may_drift = true;
};

struct Passage {
    Int128 sent_ns = 0, received_ns = 0;
};

class Survey {
public:
    explicit Survey(reader::Pass& pass)
        : pass_(pass),
          plans_(pass, {}, {.spans = false, .mpi = false, .flows = true}),
          host_of_trace_(pass.catalog().traces.size()) {
        find_hosts();
        if (hosts.size() > 1 && has_messages()) match();
    }

    std::vector<ClockHost> hosts;
    std::map<std::pair<std::size_t, std::size_t>, std::vector<Passage>> passages;  // by sender and receiver

private:
    struct End {
        Int128 ns = 0;
        std::size_t host = 0;
    };
    struct Message {
        std::optional<End> departure;
        std::vector<End> arrivals;  // the first on each host
        bool is_broadcast = false, departs_again = false, arrives_again = false;
    };

    static bool is_of_message(const Step& step) {
        return is_of_flow(step.action) && step.flow_kind == FlowKind::message && step.within == Within::all;
    }

    bool has_messages() const {
        for (std::size_t i = 0; i < pass_.catalog().event_class_count; ++i) {
            if (std::ranges::any_of(plans_[i].steps, is_of_message)) return true;
        }
        return false;
    }

    std::string host_name(std::size_t origin) const {
        for (const RuleBook::Use& use : plans_.rules().of_origin(origin)) {
            for (const std::string& entry : use.file->host_entries) {
                if (const auto* name = pass_.catalog().origins.all[origin].find<std::string>(entry)) return *name;
            }
        }
        return {};
    }

    // Many machines are called localhost. LTTng gives a clock the id of its boot, and a host has one scheduler.
    void find_hosts() {
        const reader::Catalog& catalog = pass_.catalog();
        std::vector<ClockHost> by_trace(catalog.traces.size());
        for (const reader::Lane& lane : catalog.lanes) {
            if (lane.stream->clock == nullptr) continue;
            const std::size_t trace = catalog.trace_index_of(*lane.stream);
            ClockHost& own = by_trace[trace];
            if (own.traces.empty())
                own = {host_name(catalog.origins.by_stream[lane.stream_index]),
                       catalog.trace_infos[trace].folders.front(),
                       lane.stream->clock->identity.uid,
                       {trace}};
            own.has_scheduler |= plans_.has(lane.stream->stream_class, Action::switch_threads);
            own.may_drift &= lane.timeline.is_plain;
        }
        for (const ClockHost& own : by_trace) {
            if (own.traces.empty()) continue;
            const auto home = std::ranges::find_if(hosts, [&](const ClockHost& known) {
                return !own.name.empty() && known.name == own.name && !(known.has_scheduler && own.has_scheduler) &&
                       (known.clock_uid == own.clock_uid || known.clock_uid.empty() || own.clock_uid.empty());
            });
            host_of_trace_[own.traces[0]] = home - hosts.begin();
            if (home == hosts.end()) {
                hosts.push_back(own);
                continue;
            }
            home->traces.push_back(own.traces[0]);
            home->has_scheduler |= own.has_scheduler;
            home->may_drift &= own.may_drift;
        }
        for (ClockHost& host : hosts) {
            if (!host.name.empty() && std::ranges::count(hosts, host.name, &ClockHost::name) == 1)
                host.label = host.name;
        }
    }

    // Past a limit only a sample is kept, by the key, so that it has both ends of its messages from all the time.
    void take(const Step& step, const Key& key, End end) {
        constexpr std::size_t most_messages = 1 << 20;
        if ((key.second & sample_mask_) != 0) return;
        Message& message = messages_[key];
        if (step.action == Action::depart) {
            message.is_broadcast = step.is_broadcast;
            message.departs_again |= message.departure && (!step.is_broadcast || message.departure->host != end.host);
            if (!message.departure) message.departure = end;
        } else {
            message.arrives_again |= !message.arrivals.empty();
            if (std::ranges::count(message.arrivals, end.host, &End::host) == 0) message.arrivals.push_back(end);
        }
        if (messages_.size() < most_messages) return;
        sample_mask_ = sample_mask_ << 1 | 1;
        for (auto entry = messages_.begin(); entry != messages_.end();)
            entry = (entry->first.second & sample_mask_) != 0 ? messages_.erase(entry) : std::next(entry);
    }

    // The clocks may be any time apart, so the order of the events says nothing. A key that is used twice is left out.
    void match() {
        reader::Pass own{pass_, reader::Pass::Another{}};
        if (const auto& hook = pass_.files().on_read) own.on_read([&hook](std::size_t /*bytes*/) { hook(0); });
        while (const EventView* event = own.merge().next()) {
            for (const Step& step : plans_[event->class_index()].steps) {
                Key key;
                if (is_of_message(step) && event->wide_ns() && step.applies_to(*event) &&
                    step.add_keys(*event, key.add(step.family)))
                    take(step, key, {*event->wide_ns(), host_of_trace_[own.catalog().trace_index_of(event->stream())]});
            }
        }
        for (const auto& [key, message] : messages_) {
            if (!message.departure || message.departs_again || (message.arrives_again && !message.is_broadcast))
                continue;
            for (const End& arrival : message.arrivals) {
                if (arrival.host != message.departure->host)
                    passages[{message.departure->host, arrival.host}].push_back({message.departure->ns, arrival.ns});
            }
        }
    }

    reader::Pass& pass_;
    const Plans plans_;
    std::vector<std::size_t> host_of_trace_;
    KeyMap<Message> messages_;
    std::uint64_t sample_mask_ = 0;
};

Problem warning(std::string message, std::string hint) {
    return {.severity = Severity::warning,
            .cause = Cause::message_order,
            .message = std::move(message),
            .hint = std::move(hint)};
}

// Of one host, by its messages with all those that are in step already.
struct Bounds {
    std::vector<Bound> lower, upper;
    std::optional<Int128> partners_accuracy_ns = 0;
};

Bounds bounds_of(std::size_t host, const Survey& survey, const std::vector<std::optional<ClockFit>>& fits) {
    Bounds bounds;
    for (const auto& [ends, passages] : survey.passages) {
        const bool receives = ends.second == host;
        const std::optional<ClockFit>& other = fits[receives ? ends.first : ends.second];
        if ((!receives && ends.first != host) || !other) continue;
        std::optional<Int128>& accuracy_ns = bounds.partners_accuracy_ns;
        accuracy_ns = accuracy_ns && other->accuracy_ns ? std::max(accuracy_ns, other->accuracy_ns) : std::nullopt;
        for (const auto& [sent_ns, received_ns] : passages) {
            const Int128 own_ns = receives ? received_ns : sent_ns, other_ns = receives ? sent_ns : received_ns;
            (receives ? bounds.lower : bounds.upper).push_back({own_ns, other_ns + other->gain_at(other_ns) - own_ns});
        }
    }
    return bounds;
}

// Messages in both directions say the most.
std::optional<std::size_t> next_host(const Survey& survey, const std::vector<std::optional<ClockFit>>& fits) {
    std::map<std::size_t, std::array<std::size_t, 2>> counts;
    for (const auto& [ends, passages] : survey.passages) {
        if (fits[ends.first] && !fits[ends.second]) counts[ends.second][0] += passages.size();
        if (!fits[ends.first] && fits[ends.second]) counts[ends.first][1] += passages.size();
    }
    const auto best = std::ranges::max_element(
        counts, {}, [](const auto& entry) { return std::min(entry.second[0], entry.second[1]); });
    return best != counts.end() ? std::optional{best->first} : std::nullopt;
}

void describe(const std::string& host, const std::string& first, const Bounds& bounds, const ClockFit& fit,
              ClockSync& sync) {
    std::string line = fmt::format("the clock of {} is moved by {}{}", host, fit.offset_ns < 0 ? "-" : "+",
                                   duration_text(std::max(fit.offset_ns, -fit.offset_ns)));
    if (fit.drift != 0) line += fmt::format(" and {:+.3f} ppm", 1e6 * fit.drift);
    line += fmt::format(", from {}", count_of(bounds.lower.size() + bounds.upper.size(), "message"));
    if (fit.accuracy_ns)
        line += fmt::format("; between the first and the last it is within {} of that of {}",
                            duration_text(*fit.accuracy_ns), first);
    sync.report.push_back(std::move(line));
    if (!fit.meets_bounds) {
        sync.warnings.push_back(warning(fmt::format("some messages of {} still arrive before they leave", host),
                                        "its clock has jumped, or drifts in a way that cannot be corrected"));
    } else if (!fit.accuracy_ns) {
        sync.warnings.push_back(warning(fmt::format("the clock of {} may be off by any amount", host),
                                        "that takes messages in both directions, all the way to " + first));
    }
}

}  // namespace

void check_clocks(reader::Pass& pass) {
    if (pass.catalog().traces.size() < 2) return;
    const Survey survey{pass};
    for (const auto& [ends, passages] : survey.passages) {
        std::uint64_t early = 0;
        Int128 most_ns = 0;
        for (const auto& [sent_ns, received_ns] : passages) {
            early += received_ns < sent_ns ? 1 : 0;
            most_ns = std::max(most_ns, sent_ns - received_ns);
        }
        if (early == 0) continue;
        pass.problems().add(
            warning(fmt::format("{} of {} from {} arrive at {} before they leave, by up to {}", grouped(early),
                                count_of(passages.size(), "message"), survey.hosts[ends.first].label,
                                survey.hosts[ends.second].label, duration_text(most_ns)),
                    "their clocks differ by at least that much, which --sync corrects"));
    }
}

ClockSync find_clock_sync(reader::Pass& pass) {
    const Survey survey{pass};
    const std::vector<ClockHost>& hosts = survey.hosts;
    ClockSync sync;
    if (hosts.size() < 2) {
        sync.warnings.push_back(warning("there are no two hosts to bring into step", "give each host's own trace"));
        return sync;
    }
    std::vector<std::optional<ClockFit>> fits(hosts.size());
    fits[0] = {.accuracy_ns = 0};
    while (const std::optional<std::size_t> host = next_host(survey, fits)) {
        const Bounds bounds = bounds_of(*host, survey, fits);
        ClockFit& fit = fits[*host].emplace(fit_clock(bounds.lower, bounds.upper, hosts[*host].may_drift));
        fit.accuracy_ns = fit.accuracy_ns && bounds.partners_accuracy_ns
                              ? std::optional{*fit.accuracy_ns + *bounds.partners_accuracy_ns}
                              : std::nullopt;
        describe(hosts[*host].label, hosts[0].label, bounds, fit, sync);
        for (const std::size_t trace : hosts[*host].traces)
            sync.shifts.push_back(
                {pass.catalog().trace_infos[trace].folders.front(), fit.offset_ns, fit.drift, fit.times});
    }
    sync.relates_all = std::ranges::all_of(fits, [](const auto& fit) { return fit.has_value(); });
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (!fits[i])
            sync.warnings.push_back(warning(
                fmt::format("no messages link {} to {}, so its clock stays as it is", hosts[i].label, hosts[0].label),
                "record the network's events on both, or give an offset"));
    }
    return sync;
}

}  // namespace weft::analysis
