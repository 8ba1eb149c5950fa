#include "output/ctf/flame_chart.hpp"

#include <fmt/core.h>

#include "output/ctf/numbers.hpp"
#include "reader/problem_log.hpp"
#include "schema/query.hpp"

namespace weft::output::ctf {
namespace {

using analysis::SpanKind;

// Where no program has code.
std::uint64_t address_for(analysis::NameId name) { return (std::uint64_t{0x5EF7} << 48) + 16 * std::uint64_t{name}; }

// Trace Compass takes a string that ends in a null for Latin-1, and the symbol file has the name as it is.
void put_ascii(std::string& packet, std::string_view text) {
    for (const char byte : text) {
        if ((byte & 0xC0) != 0x80) packet += byte > 0 && (byte & 0x80) == 0 ? byte : '?';
    }
    packet += '\0';
}

}  // namespace

FlameChart::FlameChart(TraceCopy& trace) : trace_(trace), is_lttng_(tracer_name(trace.schema()) == "lttng-ust") {
    const auto* domain = find_environment<std::string>(trace.schema(), "domain");
    is_kernel_ = domain != nullptr && *domain == "kernel";
}

bool FlameChart::restates(SpanKind kind) const {
    return kind != SpanKind::function && (!is_kernel_ || kind <= SpanKind::pair);
}

// Under LTTng's name, Trace Compass looks for LTTng's events, with the thread in their context.
void FlameChart::start() {
    FieldClass address = unsigned_integer(8), id = unsigned_integer(4);
    address.display_base = 16;
    id.kind = FieldKind::signed_integer;
    const FieldClass thread{.members = {{"vtid", id}, {"vpid", id}, {"procname", terminated_text()}}};
    FieldClass payload = is_lttng_ ? FieldClass{} : thread;
    payload.members.push_back({"addr", address});
    payload.members.push_back({std::string{analysis::restated_span_field}, terminated_text()});

    StreamClass type;
    if (is_lttng_) type.common_context = thread;
    for (const std::string_view name : {"func_entry", "func_exit"})
        type.events.push_back(
            {.name = fmt::format("{}{}", is_lttng_ ? "lttng_ust_cyg_profile:" : "", name), .payload = payload});
    stream_ = trace_.add_stream("spans", type);

    if (is_kernel_) return;
    std::vector<EnvironmentEntry>& environment = trace_.schema().environment;
    std::erase_if(environment, [](const EnvironmentEntry& entry) { return entry.name == "domain"; });
    environment.push_back({"domain", "ust"});
}

void FlameChart::write(bool is_entry, std::uint64_t cycles, const analysis::Span& span,
                       const analysis::Timeline& timeline) {
    if (!stream_) start();
    const analysis::Track& track = timeline.threads().track(span.track);
    const std::string& name = timeline.names()[span.name].text;
    symbols_.try_emplace(address_for(span.name), name);
    // A track can learn its thread late, and must keep one id. Linux gives none of 2^22 or more.
    const std::int64_t spare_id = (std::int64_t{1} << 22) + span.track;
    const analysis::Thread thread = track.thread ? timeline.threads()[*track.thread] : analysis::Thread{};
    const bool has_own_id = thread.id.value_or(0) != 0 && !track.is_for_pairs;
    const std::int64_t thread_id =
        thread_ids_.try_emplace(span.track, has_own_id ? *thread.id : spare_id).first->second;

    std::string& packet = stream_->file->packet_for(cycles);
    put_number(packet, is_entry ? 0 : 1, stream_->id_bytes);
    put_number(packet, cycles, sizeof cycles);
    put_number(packet, thread_id, sizeof(std::int32_t));
    put_number(packet, thread.process_id.value_or(0), sizeof(std::int32_t));
    put_ascii(packet, track.name);
    put_number(packet, address_for(span.name), sizeof(std::uint64_t));
    put_ascii(packet, name);
}

void FlameChart::name(const analysis::Span& span, const analysis::Timeline& timeline) {
    const analysis::SpanName& name = timeline.names()[span.name];
    if (name.kind == SpanKind::function && span.key != 0) symbols_.try_emplace(span.key, name.text);
}

// As `nm` writes it.
bool FlameChart::finish(Folder& folder) {
    std::string text;
    for (const auto& [address, name] : symbols_)
        text += fmt::format("{:016x} T {}\n", address, name.empty() ? "(no name)" : reader::printable(name));
    if (!text.empty()) folder.append(trace_.subfolder() + std::string{symbol_file}, text);
    return !text.empty();
}

}  // namespace weft::output::ctf
