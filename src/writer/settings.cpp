#include "writer/settings.hpp"

#include <cerrno>
#include <set>
#include <span>

#include "schema/entries.hpp"
#include "schema/packet_classes.hpp"
#include "schema/spelling.hpp"
#include "writer/classes.hpp"
#include "writer/environment.hpp"
#include "writer/launcher.hpp"
#include "writer/messages.hpp"

namespace weft::writer {
namespace {

// Every packet repeats the context, and Trace Compass reads it only if it lies within the first page.
constexpr std::size_t max_packet_context_bytes = 1024;
constexpr std::uint32_t max_flush_interval_ms = 3'600'000;

void require(bool condition, const std::string& folder, const std::string& rule) {
    if (!condition) throw Failure{EINVAL, folder + ": " + rule};
}

std::vector<EnvironmentEntry> entries(std::span<const weft_entry> list, const std::string& folder,
                                      const std::string& what) {
    std::vector<EnvironmentEntry> result;
    std::set<std::string> names;
    for (const weft_entry& entry : list) {
        const std::string& name = result.emplace_back(entry_of(entry)).name;
        require(!name.empty(), folder, "an entry of the " + what + " has no name");
        require(names.insert(name).second, folder, "the " + what + " has two entries named " + tsdl_string(name));
    }
    return result;
}

void check_choices(const weft_options& options, const std::string& folder) {
    require(options.version <= WEFT_CTF_2 && options.clock <= WEFT_CLOCK_CALLER &&
                options.buffering <= WEFT_BUFFERING_BUFFERED && options.when_full <= WEFT_WHEN_FULL_OVERWRITE,
            folder, "an option is none of its choices; start from a weft_options that is all zeros");
    require(options.now == nullptr || options.clock == WEFT_CLOCK_CALLER, folder,
            "the option `now` needs the caller's clock; set the option `clock` too");
    require(options.flush_interval_ms <= max_flush_interval_ms, folder,
            "the flush interval must lie between zero and one hour");
    require(options.max_stream_bytes == 0 || options.max_stream_bytes >= min_stream_bytes, folder,
            "the option `max_stream_bytes` must be at least " + std::to_string(min_stream_bytes));
}

// The cycle counter is what keeps the cost of an MPI call low.
weft_options recorded_options(const weft_options& asked) {
    return {.clock = WEFT_CLOCK_CYCLE_COUNTER,
            .environment = asked.environment,
            .environment_count = asked.environment_count};
}

bool asks_for_more_than_recorded(const weft_options& asked) {
    return asked.version != WEFT_CTF_1_8 || asked.clock == WEFT_CLOCK_CALLER || asked.record_thread_id ||
           asked.record_order || asked.packet_context_count != 0 || asked.buffering != WEFT_BUFFERING_AUTOMATIC ||
           asked.flush_interval_ms != 0 || asked.max_stream_bytes != 0;
}

}  // namespace

EnvironmentEntry entry_of(const weft_entry& entry) {
    EnvironmentEntry result{valid_utf8(entry.name == nullptr ? "" : entry.name), Int128{entry.integer}};
    if (entry.text != nullptr) result.value = valid_utf8(entry.text);
    return result;
}

Part part_of_this_process() { return !is_recorded() ? Part::none : has_mpi() ? Part::rank : Part::bystander; }

bool Tuning::satisfies(const Tuning& other) const {
    const auto agree = [&](auto member) { return other.*member == Tuning{}.*member || other.*member == this->*member; };
    return agree(&Tuning::packet_context) && agree(&Tuning::now) && agree(&Tuning::rank) && agree(&Tuning::buffering) &&
           agree(&Tuning::flush_interval_ms) && agree(&Tuning::max_stream_bytes) && agree(&Tuning::when_full);
}

Settings::Settings(const char* folder_name, const weft_options& asked, Part its_part)
    : folder{folder_from_environment().value_or(folder_name == nullptr ? "" : folder_name)}, part{its_part} {
    if (folder.empty()) throw Failure{EINVAL, "the trace has no folder; name one, or set WEFT_FOLDER"};
    check_choices(asked, folder);
    const weft_options options = part == Part::none ? asked : recorded_options(asked);
    overrules_options = part != Part::none && asks_for_more_than_recorded(asked);

    layout.version = options.version == WEFT_CTF_2 ? CtfVersion::ctf2 : CtfVersion::ctf1_8;
    layout.clock = options.clock;
    layout.has_thread_id = options.record_thread_id;
    layout.has_order = options.record_order;
    layout.has_compact_headers = part != Part::none;
    const bool names_run = options.run != nullptr && *options.run != '\0';
    layout.run = run_from_environment().value_or(names_run ? options.run : run_from_launcher().value_or(""));

    for (auto& [name, value] :
         entries({options.packet_context, options.packet_context_count}, folder, "packet context")) {
        require(!is_standard_context_name(name), folder,
                "the context already has a member " + tsdl_string(name) + "; choose another name");
        if (const auto* text = std::get_if<std::string>(&value)) {
            layout.packet_context.push_back({name, string_class()});
            tuning.packet_context.append(text->c_str(), text->size() + 1);
        } else {
            const auto number = static_cast<std::int64_t>(std::get<Int128>(value));
            layout.packet_context.push_back({name, number_class(FieldKind::signed_integer, 64)});
            tuning.packet_context.append(reinterpret_cast<const char*>(&number), sizeof number);
        }
    }
    require(tuning.packet_context.size() <= max_packet_context_bytes, folder,
            "the values of the packet context take more than " + std::to_string(max_packet_context_bytes) + " bytes");

    environment = entries({options.environment, options.environment_count}, folder, "environment");
    for (const EnvironmentEntry& entry : environment) {
        require(!entry.name.starts_with("weft_"), folder, "environment names that start with weft_ are reserved");
    }
    // One recorded command may start several jobs. An entry cannot change, which keeps all but the first one out.
    if (const auto job = part == Part::rank ? job_from_launcher() : std::nullopt)
        environment.push_back({job_entry, valid_utf8(*job)});

    tuning.now = options.now;
    if (options.has_rank) tuning.rank = options.rank;
    tuning.buffering = buffering_from_environment().value_or(options.buffering);
    tuning.flush_interval_ms = options.flush_interval_ms;
    tuning.max_stream_bytes = max_stream_bytes_from_environment().value_or(options.max_stream_bytes);
    tuning.when_full = when_full_from_environment().value_or(options.when_full);
}

}  // namespace weft::writer
