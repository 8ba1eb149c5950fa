// Writes the made-up traces of the browser's tests into a folder.
#include "reader/scripted_job.hpp"

namespace weft::test {
namespace {

// Far past 2^53, so that a time which has gone through a double is wrong.
constexpr std::uint64_t epoch_ns = 1'700'000'000'123'456'789;

std::vector<ScriptedEvent> steps() {
    std::vector<ScriptedEvent> events = uneven_steps();
    for (ScriptedEvent& event : events) event.ns += epoch_ns;
    events.push_back({1, epoch_ns + 2'700'001, "checkpoint", {{"bytes", std::int64_t{9'007'199'254'740'993}}}});
    return events;
}

// Two threads trade places on two CPUs, and one is in a system call meanwhile.
std::vector<ScriptedEvent> kernel() {
    const auto change = [](std::uint64_t cpu, std::uint64_t ns, std::int64_t from, std::int64_t to) {
        constexpr const char* names[] = {"swapper", "editor", "compiler"};
        return ScriptedEvent{
            cpu,
            ns,
            "sched_switch",
            {{"prev_comm", names[from]}, {"prev_tid", from}, {"next_comm", names[to]}, {"next_tid", to}}};
    };
    return {change(0, 1000, 0, 1),
            change(1, 1500, 0, 2),
            {0, 2000, "syscall_entry_read", {{"fd", 3}}},
            change(0, 4000, 1, 0),
            change(1, 5000, 2, 1),
            change(0, 6000, 0, 2),
            {1, 7000, "syscall_exit_read", {{"ret", 80}}},
            change(1, 8000, 1, 0),
            change(0, 9000, 2, 0)};
}

// The second packet of one stream has an unknown event in it, and the other stream has discarded events.
Files damaged() {
    UsualPacket after_loss = usual_packet(1, 2);
    after_loss.discarded = 7;
    constexpr std::size_t second_event = 256 + UsualPacket::head_bytes + UsualPacket::event_bytes;
    return {{"damaged/metadata", usual_metadata()},
            {"damaged/hurt", overwritten(usual_stream(0), second_event, Bytes{}.u16(99))},
            {"damaged/lossy", usual_stream(1, 2) + std::string{after_loss}}};
}

std::vector<ScriptedEvent> markup() {
    const std::string name = "<img src=x onerror=\"document.title='run'\">&amp;]]>\x01\xFF\uFFFF";
    return {{0, 100, "region_enter", {{"name", name}}},
            {0, 500, "<script>alert(1)</script>", {{"text", "<b>bold</b>"}}},
            {0, 900, "region_exit", {{"name", name}}}};
}

std::vector<ScriptedEvent> many_ranks() {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t rank = 0; rank < 200; ++rank) {
        for (std::uint64_t step = 0; step < 4; ++step) {
            events.push_back({rank, 10'000 * step, "region_enter", {{"name", "work"}}});
            events.push_back({rank, 10'000 * step + 5000 + 20 * rank, "region_exit", {{"name", "work"}}});
        }
    }
    return events;
}

Files all_traces() {
    Bytes counts;
    for (int n = 0; n < 50; ++n) counts.u32(n * n);
    Files files{{"clockless/metadata", tsdl_with_fields("u32 square;")},
                {"clockless/stream", counts},
                {"empty/metadata", usual_metadata()}};
    files.merge(scripted_trace(steps(), true, "", "steps/"));
    files.merge(scripted_trace(kernel(), false, "", "kernel/"));
    files.merge(scripted_trace(markup(), true, "", "<i>markup/"));
    files.merge(scripted_trace(many_ranks(), true, "", "many/"));
    files.merge(late_rank().files("late/"));
    files.merge(damaged());
    return files;
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    for (const auto& [name, bytes] : weft::test::all_traces())
        weft::test::write_file(std::filesystem::path{argv[1]} / name, bytes);
    return 0;
}
