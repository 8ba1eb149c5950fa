// What the fuzzers run, and what the tests run on the inputs that the fuzzers found. Each throws if something is wrong.
#pragma once

#include <string_view>

namespace weft::test {

void fuzz_tsdl(std::string_view input);
void fuzz_ctf2(std::string_view input);
// The input is metadata, the line `@@@`, and a stream file. Every command runs on it, and both decoders.
void fuzz_decoder(std::string_view input);
// The input is a byte of options, a script of events that have a meaning, and perhaps the line `@@@` and a condition.
// It is added up, exported and copied.
void fuzz_analysis(std::string_view input);

}  // namespace weft::test
