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

// Rank 2 is slow, and rank 0 waits for it by way of rank 1. One message is never received.
ScriptedJob chained_waits() {
    constexpr std::uint64_t ms = 1'000'000;
    ScriptedJob job;
    for (int rank = 0; rank < 3; ++rank) job.enter(rank, 0, "MPI_Init").leave(rank, ms, "MPI_Init");
    job.receive(0, 2 * ms, 83 * ms, 1, 0).receive(1, 3 * ms, 81 * ms, 2, 0);
    job.send(2, 80 * ms, 1, 0).send(1, 82 * ms, 0, 0).send(2, 84 * ms, 0, 9);
    for (int rank = 0; rank < 3; ++rank)
        job.enter(rank, (90 - rank) * ms, "MPI_Finalize").leave(rank, 91 * ms, "MPI_Finalize");
    return job;
}

// Only collectives, to which rank 317 is always late.
ScriptedJob slow_among_500() {
    ScriptedJob job;
    for (int rank = 0; rank < 500; ++rank) {
        for (int step = 0; step < 2; ++step) {
            const std::uint64_t start = std::uint64_t{50'000'000} * step;
            job.collective(rank, start + (rank == 317 ? 40'000'000 : 10'000'000 + rank), start + 41'000'000,
                           "MPI_Barrier", step, ScriptedJob::all_to_all, -1);
        }
    }
    return job;
}

// Spans and marks that share their times, and values that are hard to show.
std::vector<ScriptedEvent> awkward() {
    const auto edge = [](std::uint64_t ns, const char* event, const char* name) {
        return ScriptedEvent{0, ns, event, {{"name", name}}};
    };
    const auto note = [](std::uint64_t ns, const std::string& text) {
        return ScriptedEvent{0, ns, "note", {{"text", text}}};
    };
    return {edge(100, "region_enter", "same"),
            edge(100, "region_enter", "same"),
            edge(300, "region_exit", "same"),
            edge(400, "region_exit", "same"),
            edge(500, "region_enter", "one"),
            edge(500, "region_exit", "one"),
            edge(500, "region_enter", "two"),
            edge(500, "region_exit", "two"),
            edge(500, "region_enter", "three"),
            edge(600, "region_exit", "three"),
            note(700, "a   b"),
            note(700, "left\xE2\x80\xAEright\xE2\x80\xAC"),
            note(700, "two\nlines"),
            note(900, std::string(3000, 'x') + "end")};
}

// One thread wakes another, which then waits for the CPU.
std::vector<ScriptedEvent> wakeup() {
    const auto change = [](std::uint64_t ns, std::int64_t from, std::int64_t to) {
        constexpr const char* names[] = {"swapper", "reader", "writer"};
        return ScriptedEvent{0,
                             ns,
                             "sched_switch",
                             {{"prev_comm", names[from]},
                              {"prev_tid", from},
                              {"prev_state", 1},
                              {"next_comm", names[to]},
                              {"next_tid", to}}};
    };
    return {change(1000, 0, 1),
            change(2000, 1, 2),
            {0, 5000, "sched_waking", {{"comm", "reader"}, {"tid", 1}}},
            change(7000, 2, 1),
            change(9000, 1, 0)};
}

std::vector<ScriptedEvent> queue_depths() {
    const auto depth = [](std::uint64_t ns, std::int64_t value) {
        return ScriptedEvent{0, ns, "counter", {{"name", "depth"}, {"value", value}}};
    };
    return {depth(0, 3), depth(1000, 9'007'199'254'740'993), depth(2000, 5), depth(3000, 5)};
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
    files.merge(late_rank(true).files("mended/"));
    files.merge(chained_waits().files("chain/"));
    files.merge(slow_among_500().files("slow/"));
    files.merge(scripted_trace(awkward(), true, "", "awkward/"));
    files.merge(scripted_trace(wakeup(), false, "", "wakeup/"));
    files.merge(scripted_trace(queue_depths(), true, "", "queue/"));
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
