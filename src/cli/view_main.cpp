// weft-view: the command with the viewer linked in, whose HTTP library brings OpenSSL and Brotli.
#include <thread>

#include "program.hpp"
#include "progress.hpp"
#include "reader/problem_log.hpp"
#include "viewer/insights/insight_finder.hpp"
#include "viewer/scene/svg.hpp"
#include "viewer/server/browser.hpp"
#include "viewer/server/following.hpp"

namespace weft::cli {
namespace {

using reader::tell;

std::uint64_t draw(const Arguments& arguments, Reader& reader) {
    if (reader.traces().empty()) return 0;
    viewer::Index index;
    viewer::Indexer indexer{reader, arguments.output.pairs, index};
    output::Destination picture{arguments.output.path, arguments.output.mode, output::sources_of(reader)};
    const Progress progress{reader, true};
    indexer.run(arguments.output.jobs);
    viewer::add_insights_for_picture(reader, arguments.output.pairs, arguments.output.jobs, index);
    // They take a second reading, which is worth it where the picture would have only marks.
    const bool has_spans =
        std::ranges::any_of(index.lanes, [](const viewer::Lane& lane) { return !lane.rows.empty(); });
    const auto counters = has_spans || !index.has_clock ? std::vector<analysis::CounterTotals>{}
                                                        : analysis::add_up_counters(pass_of(reader));
    picture.put(viewer::draw_svg(index, viewer::title_of(arguments.traces), counters));
    throw_if_interrupted();
    picture.finish();
    return index.selected_events();
}

void announce(const Arguments& arguments, const viewer::Server& server) {
    output::Destination standard_output;
    standard_output.put(server.address() + '\n');
    standard_output.finish();
    if (const std::string advice = viewer::tunnel_advice(server.port()); !advice.empty()) tell(advice);
    if (!arguments.no_open) {
        if (const std::string failure = viewer::open_browser(server.owner_address()); !failure.empty()) tell(failure);
    }
    tell("open that address to see the timeline; Ctrl-C ends it");
}

void await_interrupt() {
    while (!is_interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds{50});
}

viewer::Source source_of(const Arguments& arguments) {
    return {arguments.traces, arguments.output.pairs, arguments.output.jobs};
}

// Draws the picture, or serves the page until a signal comes. The reader's selection must be set. `when_read` is told
// the number of events once the reader's problems are final.
void view(const Arguments& arguments, Reader& reader, const std::function<void(std::uint64_t)>& when_read) {
    catch_one_interrupt();
    if (!arguments.output.path.empty() || reader.traces().empty()) return when_read(draw(arguments, reader));

    const auto session = std::make_shared<viewer::Session>(reader, source_of(arguments), is_interrupted);
    viewer::Server server{arguments.port};
    server.show(session);
    announce(arguments, server);
    session->build_index(when_read);
    await_interrupt();
    session->throw_if_failed();
}

// `when_read` is called once the problems of both readers are final.
void view_both(const Arguments& arguments, Reader& before, Reader& after, const std::function<void()>& when_read) {
    catch_one_interrupt();
    const auto session_of = [&](Reader& reader, std::size_t place) {
        viewer::Source source = source_of(arguments);
        source.folders = {arguments.traces[place]};
        return std::make_shared<viewer::Session>(reader, std::move(source), is_interrupted);
    };
    const auto earlier = session_of(before, 0), later = session_of(after, 1);
    viewer::Server server{arguments.port};
    server.show(later, earlier);
    announce(arguments, server);
    for (const auto& session : {earlier, later}) session->build_index([](std::uint64_t /*events*/) {});
    {
        const auto first_turn = earlier->take_turn(), second_turn = later->take_turn();
        when_read();
    }
    await_interrupt();
    for (const auto& session : {earlier, later}) session->throw_if_failed();
}

void view_growing(const Arguments& arguments, reader::Rounds& rounds, const std::function<Reader()>& open) {
    catch_one_interrupt();
    viewer::Server server{arguments.port};
    announce(arguments, server);
    viewer::follow(rounds, open, source_of(arguments), server, is_interrupted);
    if (!is_interrupted()) tell("no more events will come");
    await_interrupt();
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
    return weft::cli::run_program(
        argc, argv,
        {.view = weft::cli::view, .view_growing = weft::cli::view_growing, .view_both = weft::cli::view_both});
}
