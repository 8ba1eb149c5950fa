#include "reader/catalog/traces.hpp"

#include <utility>

#include "reader/source/same_trace.hpp"
#include "schema/query.hpp"

namespace weft::reader {
namespace {

struct Group {
    std::string identity;
    std::shared_ptr<const Schema> schema;
    Catalog::Trace trace;
};

std::string name_of(const Schema& schema, const std::vector<const TraceFolder*>& folders) {
    const auto* host = find_environment<std::string>(schema, "hostname");
    const std::string subfolder = folders.size() == 1 ? folders[0]->subfolder : "";
    return host == nullptr ? subfolder : subfolder.empty() ? *host : *host + "/" + subfolder;
}

// Parses a text only if it is new.
class MetadataReader {
public:
    explicit MetadataReader(Growth& growth) : earlier_(std::exchange(growth.metadata, {})), growth_(growth) {}

    // Null if the file cannot be read.
    const metadata::Metadata* read(const TraceFolder& folder, bool has_others, ProblemLog& problems) {
        std::optional<std::string> bytes = read_metadata(folder, problems);
        if (!bytes) return nullptr;
        // Thousands of per-process traces often have the very same text.
        if (const auto known = earlier_.find(folder.metadata.path);
            known != earlier_.end() && known->second->bytes == *bytes) {
            last_ = known->second;
        } else if (!last_ || !last_->parsed.problems.empty() || last_->bytes != *bytes) {
            std::string kept = has_others || growth_.goes_on ? *bytes : "";
            last_ = std::make_shared<const Growth::Metadata>(
                Growth::Metadata{std::move(kept), metadata::parse(std::move(*bytes), folder.metadata.path)});
        }
        if (growth_.goes_on) growth_.metadata[folder.metadata.path] = last_;
        for (const Problem& problem : last_->parsed.problems) problems.add(problem);
        return &last_->parsed;
    }

private:
    decltype(Growth::metadata) earlier_;
    Growth& growth_;
    std::shared_ptr<const Growth::Metadata> last_;
};

// Folders that hold parts of one trace, such as rotation chunks and snapshots, are read with the fullest metadata.
std::vector<Group> group_folders(const std::vector<TraceFolder>& folders, Growth& growth, ProblemLog& problems) {
    std::vector<Group> groups;
    std::multimap<std::string, std::size_t> by_identity;
    MetadataReader reader{growth};
    for (const TraceFolder& folder : folders) {
        const metadata::Metadata* parsed = reader.read(folder, folders.size() > 1, problems);
        if (parsed == nullptr || !parsed->schema) continue;
        const std::string identity = identity_of(*parsed->schema);
        const auto [first, last] = by_identity.equal_range(identity);
        const auto home = std::find_if(first, last, [&](const auto& entry) {
            const Schema& known = *groups[entry.second].schema;
            return extends(known, *parsed->schema) || extends(*parsed->schema, known);
        });
        Group& group = home != last ? groups[home->second]
                                    : groups.emplace_back(Group{identity.empty() ? folder.path.string() : identity});
        if (home == last && !identity.empty()) by_identity.emplace(identity, groups.size() - 1);
        if (!group.schema || !extends(*group.schema, *parsed->schema)) {
            group.schema = parsed->schema;
            group.trace.metadata_path = folder.metadata.path;
            group.trace.form = parsed->form;
        }
        group.trace.folders.push_back(&folder);
    }
    return groups;
}

void compile(Growth::Trace& trace, Growth& growth) {
    trace.plan =
        std::make_shared<const TracePlan>(trace.info.schema, [&](const StreamClass& stream, const EventClass& event) {
            if (!growth.goes_on) return growth.event_class_count++;
            const auto [entry, is_new] =
                trace.class_indexes.try_emplace({stream.id, event.id, event.name}, growth.event_class_count);
            growth.event_class_count += is_new ? 1 : 0;
            return entry->second;
        });
}

}  // namespace

void compile_traces(Catalog& catalog, Growth& growth, ProblemLog& problems) {
    std::multimap<std::string, std::size_t> unmet;
    for (const Growth::Trace& trace : growth.traces) unmet.emplace(trace.identity, unmet.size());
    catalog.traces.resize(growth.traces.size());
    for (Group& group : group_folders(catalog.folders, growth, problems)) {
        std::size_t index = growth.traces.size();
        if (const auto known = unmet.lower_bound(group.identity);
            known != unmet.end() && known->first == group.identity) {
            index = unmet.extract(known).mapped();
        } else {
            growth.traces.push_back({group.identity});
            catalog.traces.emplace_back();
        }
        Growth::Trace& trace = growth.traces[index];
        const bool is_compiled = trace.info.schema == group.schema;
        trace.info = {.name = name_of(*group.schema, group.trace.folders), .schema = group.schema};
        for (const TraceFolder* folder : group.trace.folders) trace.info.folders.push_back(folder->path);
        if (!is_compiled) compile(trace, growth);
        catalog.traces[index] = std::move(group.trace);
    }
    for (std::size_t index = 0; index < growth.traces.size(); ++index) {
        catalog.trace_infos.push_back(growth.traces[index].info);
        catalog.traces[index].plan = growth.traces[index].plan;
    }
    catalog.event_class_count = growth.event_class_count;
}

}  // namespace weft::reader
