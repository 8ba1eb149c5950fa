// Finds the fragments in CTF 2 metadata, and makes strict JSON of what people type: no separators, comments, and commas
// that are left over or missing at the end of a line. Each of those is reported as a violation.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metadata/diagnostics.hpp"

namespace weft::metadata {

inline constexpr char fragment_separator = '\x1E';

// Whether JSON or a separator comes first, after any comments.
bool is_ctf2(std::string_view text);

class FragmentScanner {
public:
    struct Fragment {
        Position begin = 0, end = 0;
    };

    FragmentScanner(std::string_view text, Diagnostics& diagnostics);

    // A fragment includes whatever stands between it and the next one. So one that a stray brace closes early is
    // invalid JSON, and is never taken for a class with fewer fields.
    std::optional<Fragment> next();
    // The text with all fragments so far mended. Every byte keeps its position.
    std::string_view json() const { return json_; }

private:
    void skip_blanks();
    bool mend_blank();
    void blank_out(std::size_t bytes, std::string_view message, std::string_view hint = {});
    bool at_next_fragment() const;
    void take_token();
    void take_string();

    std::string json_;
    Diagnostics& diagnostics_;
    Position last_comment_end_;
    Position at_ = 0;
    std::string open_;               // the brackets of this fragment that are not closed yet
    char previous_ = ':';            // the first byte of the last token
    Position line_break_ = nowhere;  // since that token
    Position comma_ = nowhere;       // that token, if it is a comma after a value
    bool is_first_ = true, is_in_array_ = false;
};

}  // namespace weft::metadata
