// Gives a sink what a recorder has seen of a program beside its spans: its processes, samples and files.
#pragma once

#include "analysis/code/address_spaces.hpp"
#include "analysis/model/span_stacks.hpp"

namespace weft::analysis {

class ProgramEvents {
public:
    // `calls` may be null.
    ProgramEvents(Threads& threads, AddressSpaces& code, CallPaths& paths, const SpanStacks& stacks, Sink& sink,
                  MessageMatcher* calls)
        : threads_(threads), code_(code), paths_(paths), stacks_(stacks), sink_(sink), calls_(calls) {}

    void take(const Step& step, const TakenEvent& event);

private:
    TrackId track_of(const TakenEvent& event) { return event.track ? *event.track : threads_.track_of(event.thread); }
    std::string text(const Step& step, Input input, const TakenEvent& event);
    void sample(const Step& step, const TakenEvent& event);
    void describe_process(const Step& step, const TakenEvent& event);
    void use_file(const Step& step, const TakenEvent& event);

    Threads& threads_;
    AddressSpaces& code_;
    CallPaths& paths_;
    const SpanStacks& stacks_;
    Sink& sink_;
    MessageMatcher* calls_;
    std::string scratch_;
};

}  // namespace weft::analysis
