// Finds the fragments in CTF 2 metadata, and makes strict JSON of what people type: no separators, comments, and commas
// that are left over or missing at the end of a line. Each of those is reported as a violation.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metadata/ctf2/json.hpp"

namespace weft::metadata {

inline constexpr char fragment_separator = '\x1E';

// Whether JSON or a separator comes first, after any comments.
bool is_ctf2(std::string_view text);

class FragmentScanner {
public:
    FragmentScanner(std::string_view text, Diagnostics& diagnostics) : json_(text), diagnostics_(diagnostics) {}

    // Goes to the next fragment, if there is one.
    std::optional<Position> find_next();
    // Passes that fragment, also if it throws for invalid JSON. A fragment includes whatever stands between it and the
    // next one. So one that a stray brace closes early is invalid, and is never taken for a class with fewer fields.
    Json take();

private:
    std::optional<Json> take_if_valid();
    void skip_blanks();
    bool mend_blank();
    void overwrite(Position from, std::size_t bytes, char with);
    void blank_out(std::size_t bytes, std::string_view message, std::string_view hint = {});
    bool at_next_fragment() const;
    void take_token();
    void take_string();

    std::string_view json_;
    std::string mended_;  // the text from its first change on, in which every byte keeps its position
    Diagnostics& diagnostics_;
    Position at_ = 0;
    std::string open_;               // the brackets of this fragment that are not closed yet
    char previous_ = ':';            // the first byte of the last token
    Position line_break_ = nowhere;  // since that token
    Position comma_ = nowhere;       // that token, if it is a comma after a value
    bool is_first_ = true, is_separated_ = false, is_in_array_ = false;
    bool has_endless_comment_ = false;  // so that no later one is searched to the end of the text again
};

}  // namespace weft::metadata
