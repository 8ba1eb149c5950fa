#include "reader/scripted_trace.hpp"

#include <fmt/core.h>

#include <map>

#include "schema/spelling.hpp"

namespace weft::test {

Files scripted_trace(const std::vector<ScriptedEvent>& events, bool has_ranks, const std::string& environment,
                     const std::string& folder) {
    std::string metadata = tsdl_types + fmt::format(R"(
typealias integer {{ size = 64; signed = true; }} := i64;
trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u32 magic; u64 stream_instance_id; }}; }};
env {{ {} }};
clock {{ name = main; freq = 1000000000; absolute = true; }};
typealias integer {{ size = 64; map = clock.main.value; }} := stamp;
stream {{
    packet.context := struct {{
        stamp timestamp_begin; stamp timestamp_end; u32 content_size; u32 packet_size; u32 events_discarded; u32 cpu_id; {}
    }};
    event.header := struct {{ u16 id; stamp timestamp; }};
}};
)",
                                                    environment, has_ranks ? "i32 pid; i32 rank;" : "");
    Files files;
    std::map<std::string, std::size_t> ids;
    std::map<std::uint64_t, std::uint64_t> discarded;
    for (const ScriptedEvent& event : events) {
        std::string members[2];
        Bytes values[2];
        for (const auto& [name, value] : event.fields) {
            const std::size_t scope = name.starts_with("context.") ? 0 : 1;
            const auto* text = std::get_if<std::string>(&value);
            members[scope] +=
                fmt::format("{} _{}; ", text != nullptr ? "string" : "i64", name.substr(name.find('.') + 1));
            text != nullptr ? values[scope].text(*text) : values[scope].u64(std::get<std::int64_t>(value));
        }
        const std::string declaration = fmt::format("name = {}; context := struct {{ {}}}; fields := struct {{ {}}};",
                                                    tsdl_string(event.name), members[0], members[1]);
        const auto [id, is_new] = ids.try_emplace(declaration, ids.size());
        if (is_new) metadata += fmt::format("event {{ id = {}; {} }};\n", id->second, declaration);

        Bytes rest = Bytes{}.u32(discarded[event.stream] += event.discarded_before).u32(event.stream);
        if (has_ranks) rest.u32(100 + event.stream % second_thread).u32(event.stream % second_thread);
        const std::string end =
            rest.u16(id->second).u64(event.ns).raw(std::string{values[0]}).raw(std::string{values[1]});
        const std::size_t bits = 8 * (36 + end.size());
        files[fmt::format("{}{}-{}", folder, has_ranks ? "rank" : "cpu", event.stream)] += std::string{
            Bytes{}.u32(0xC1FC1FC1).u64(event.stream).u64(event.ns).u64(event.ns).u32(bits).u32(bits).raw(end)};
    }
    files[folder + "metadata"] = metadata;
    return files;
}

std::vector<ScriptedEvent> uneven_steps() {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t rank = 0; rank < 3; ++rank) {
        for (const std::uint64_t start_us : {1000, 2000}) {
            const auto add = [&](std::uint64_t us, const char* event, const char* region) {
                events.push_back({rank, 1000 * (start_us + us), event, {{"name", region}}});
            };
            const std::uint64_t computed_us = rank == 2 ? 610 : 310;
            add(0, "region_enter", "step");
            add(10, "region_enter", "compute");
            add(computed_us, "region_exit", "compute");
            add(computed_us, "region_enter", "wait");
            add(640, "region_exit", "wait");
            add(650, "region_exit", "step");
        }
    }
    return events;
}

}  // namespace weft::test
