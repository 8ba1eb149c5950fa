// Samples each thread's stack, by a timer of that thread's CPU time. The kernel sends such a timer's signal only as
// the thread returns to the program, so it interrupts no system call, and a thread that sleeps is left in peace.
#pragma once

#include "../stacks/paths.hpp"
#include "signal.hpp"

namespace weft::recorder {

// For the calling thread and those that start later, and with `takes_earlier` for those of note_earlier_threads() too.
void start_sampling(bool takes_earlier);
void start_sampling_thread();
void stop_sampling_thread();
// As the thread ends: its CPU time since its last sample, with unknown callers, if another sample was due.
void record_missed_samples();

// Records the samples that the thread has deferred: at `location`, or else as time within recorded calls.
void record_deferred_samples(weft_stream* stream, std::uint64_t ns, const std::optional<Location>& location = {});

}  // namespace weft::recorder
