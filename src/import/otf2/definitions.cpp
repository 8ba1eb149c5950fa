#include "import/otf2/definitions.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "support/time_text.hpp"

namespace weft::import::otf2 {
namespace {

// The library's callback for a function without captures, which gets the definitions in place of the user's data, and
// need not name the last arguments.
template <typename... Fields, typename Take>
void on(OTF2_GlobalDefReaderCallbacks* callbacks,
        OTF2_ErrorCode (*set)(OTF2_GlobalDefReaderCallbacks*, OTF2_CallbackCode (*)(void*, Fields...)), Take /*take*/) {
    set(callbacks, [](void* data, Fields... fields) {
        Take{}(*static_cast<Definitions*>(data), fields...);
        return OTF2_CALLBACK_SUCCESS;
    });
}

double power(OTF2_Base base, std::int64_t exponent) {
    return std::pow(base == OTF2_BASE_BINARY ? 2 : 10, static_cast<double>(exponent));
}

template <typename Enumeration, std::size_t Count>
std::optional<Enumeration> own_named(std::string_view name, const std::array<std::string_view, Count>& names) {
    if (!name.starts_with(own_prefix)) return std::nullopt;
    const auto found = std::ranges::find(names, name.substr(own_prefix.size()));
    return found != names.end() ? std::optional{static_cast<Enumeration>(found - names.begin())} : std::nullopt;
}

// EZTrace gives the list of all ranks and its first group the same number.
void take_group(Definitions& all, OTF2_GroupRef id, OTF2_StringRef /*name*/, OTF2_GroupType type,
                OTF2_Paradigm paradigm, OTF2_GroupFlag flags, std::uint32_t count, const std::uint64_t* members) {
    if (paradigm != OTF2_PARADIGM_MPI) return;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) return all.main_locations.assign(members, members + count);
    Definitions::Group& group = all.groups[id] = {.is_self = type == OTF2_GROUP_TYPE_COMM_SELF,
                                                  .has_global_members = (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0};
    for (std::uint32_t place = 0; place < count; ++place) {
        group.ranks.push_back(members[place] <= INT32_MAX ? static_cast<std::int32_t>(members[place]) : -1);
        group.places[group.ranks.back()] = static_cast<std::int32_t>(place);
    }
}

void listen(OTF2_GlobalDefReaderCallbacks* to) {
    using All = Definitions&;
    on(to, OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback,
       [](All all, auto rate, auto first, auto, auto date) {
           std::tie(all.ticks_per_second, all.first_time, all.first_unix_ns) = std::tuple{rate, first, date};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetStringCallback, [](All all, auto id, auto text) { all.texts[id] = text; });
    on(to, OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback, [](All all, auto id, auto name, auto, auto parent) {
        if (parent != OTF2_UNDEFINED_SYSTEM_TREE_NODE) all.host_names[id] = name;
    });
    on(to, OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback,
       [](All all, auto id, auto, auto type, auto node, auto maker) {
           all.processes[id] = {node, type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR ? maker : Definitions::none};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetLocationCallback,
       [](All all, auto id, auto, auto, auto, auto process) { all.locations[id] = {process}; });
    on(to, OTF2_GlobalDefReaderCallbacks_SetRegionCallback,
       [](All all, auto id, auto name, auto, auto, auto, auto paradigm, auto...) {
           all.regions[id] = {name, paradigm};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetGroupCallback, [](All all, auto... fields) { take_group(all, fields...); });
    on(to, OTF2_GlobalDefReaderCallbacks_SetCommCallback, [](All all, auto id, auto name, auto group, auto...) {
        all.communicators[id] = {name, group};
    });
    on(to, OTF2_GlobalDefReaderCallbacks_SetInterCommCallback,
       [](All all, auto id, auto name, auto group, auto other, auto...) {
           all.communicators[id] = {name, group, other};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback,
       [](All all, auto id, auto, auto communicator, auto...) { all.windows[id] = communicator; });
    on(to, OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback,
       [](All all, auto id, auto region, auto line, auto parent) {
           all.contexts[id] = {region, line, parent};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetSourceCodeLocationCallback, [](All all, auto id, auto file, auto number) {
        all.lines[id] = {file, number};
    });
    on(to, OTF2_GlobalDefReaderCallbacks_SetInterruptGeneratorCallback,
       [](All all, auto id, auto, auto mode, auto base, auto exponent, auto period) {
           const double ns = static_cast<double>(period) * power(base, exponent) * 1e9;
           if (mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME && ns < 1e12) all.sample_periods_ns[id] = std::llround(ns);
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback,
       [](All all, auto id, auto name, auto, auto, auto, auto, auto base, auto exponent, auto) {
           all.metric_members[id] = {name, power(base, exponent)};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback,
       [](All all, auto id, auto count, auto members, auto...) { all.metrics[id].assign(members, members + count); });
    on(to, OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback,
       [](All all, auto id, auto type, auto...) { all.metrics[id] = all.metrics(type); });
    on(to, OTF2_GlobalDefReaderCallbacks_SetIoRegularFileCallback,
       [](All all, auto id, auto name, auto) { all.file_names[id] = name; });
    on(to, OTF2_GlobalDefReaderCallbacks_SetIoHandleCallback,
       [](All all, auto id, auto name, auto file, auto, auto, auto communicator, auto parent) {
           all.handles[id] = {name, file, communicator, parent};
       });
    on(to, OTF2_GlobalDefReaderCallbacks_SetAttributeCallback, [](All all, auto id, auto name, auto...) {
        all.attributes[id] = own_named<Attribute>(all.texts(name), attribute_names);
    });
    on(to, OTF2_GlobalDefReaderCallbacks_SetParameterCallback,
       [](All all, auto id, auto name, auto) { all.extras[id] = own_named<Extra>(all.texts(name), extra_names); });
}

// Score-P names OpenMP's constructs after their lines, as in `!$omp parallel @solve.c:12`.
std::string weft_name(const std::string& name) {
    const auto is = [&](std::string_view construct) { return name.starts_with(std::string{"!$omp "} += construct); };
    if (is("implicit barrier") || is("barrier")) return "omp barrier";
    return is("parallel")          ? "omp parallel"
           : is("for") || is("do") ? "omp loop"
           : is("taskwait")        ? "omp taskwait"
                                   : name;
}

}  // namespace

Definitions::Definitions(OTF2_Reader* reader) {
    OTF2_GlobalDefReader* definitions = OTF2_Reader_GetGlobalDefReader(reader);
    const std::unique_ptr<OTF2_GlobalDefReaderCallbacks, void (*)(OTF2_GlobalDefReaderCallbacks*)> callbacks{
        OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete};
    listen(callbacks.get());
    std::uint64_t count = 0;
    if (definitions == nullptr ||
        OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks.get(), this) != OTF2_SUCCESS ||
        OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count) != OTF2_SUCCESS)
        throw std::runtime_error{"cannot read the archive's definitions: " + take_error()};
    OTF2_Reader_CloseGlobalDefReader(reader, definitions);
    if (ticks_per_second == 0) throw std::runtime_error{"the archive does not say how fast its clock runs"};

    char* maker = nullptr;
    is_from_weft = OTF2_Reader_GetCreator(reader, &maker) == OTF2_SUCCESS && maker != nullptr && maker == creator;
    std::free(maker);
    for (const auto& [id, region] : regions) region_names[id] = weft_name(texts(region.name));
    assign_ranks();
}

// Without MPI, each process counts as a rank. An accelerator belongs to the process that has made it.
void Definitions::assign_ranks() {
    for (const std::uint64_t location : main_locations) processes[locations(location).process].rank = rank_count++;
    for (auto& [id, process] : processes) {
        if (main_locations.empty() && process.creator == none) process.rank = rank_count++;
    }
    for (auto& [id, process] : processes) {
        if (process.creator != none) process.rank = processes(process.creator).rank;
    }
}

Definitions::Membership Definitions::membership(std::uint32_t communicator, std::int32_t rank) const {
    const Communicator& found = communicators(communicator);
    const Group *own = &groups(found.group), *other = &groups(found.other_group);
    if (own->is_self) return {rank, 0, 1, own};
    if (other->places.contains(rank)) std::swap(own, other);
    const auto place = own->places.find(rank);
    if (place == own->places.end()) return {};
    return {rank, place->second, static_cast<std::int32_t>(own->ranks.size() + other->ranks.size()),
            other->ranks.empty() ? own : other};
}

std::int32_t Definitions::Membership::rank_at(std::uint32_t place) const {
    if (peers == nullptr) return -1;
    if (place == OTF2_COLLECTIVE_ROOT_SELF || (peers->is_self && place == 0)) return own_rank;
    if (peers->has_global_members) return place <= INT32_MAX ? static_cast<std::int32_t>(place) : -1;
    return place < peers->ranks.size() ? peers->ranks[place] : -1;
}

std::uint64_t Definitions::ns_of(OTF2_TimeStamp time) const {
    return static_cast<std::uint64_t>(std::min<Int128>(Int128{time} * ns_per_second / ticks_per_second, INT64_MAX));
}

}  // namespace weft::import::otf2
