// The program's calls on files. Each counts in the totals of its file, and a long one is also a region.
// Async-signal-safe, but for prepare_files().
#pragma once

#include "../session.hpp"

namespace weft::recorder {

void prepare_files();
// As in Recorder.
bool begin_file_call(FileCall& call);
void end_file_call(FileCall& call, std::int64_t result);
void forget_descriptors(unsigned first, unsigned last);

// Those of each file since its last such event.
void record_file_totals(weft_stream* stream, std::uint64_t ns);
// For the end of the process, after which nobody would.
void record_each_file_call_at_once();
// In the child of a fork(). The parent records their totals.
void forget_files_of_parent();

}  // namespace weft::recorder
