#pragma once

#include <random>
#include <string>

namespace weft::test {

// CTF 2 metadata with one stream class and a few events, whose fields are of every kind, width and alignment.
std::string random_metadata(std::mt19937_64& random);

// With many zeros, so that strings and variable-length integers end soon.
std::string random_data(std::mt19937_64& random, std::size_t size);

}  // namespace weft::test
