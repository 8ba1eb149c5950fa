#include "metadata/ctf2/text.hpp"

#include <algorithm>

namespace weft::metadata {
namespace {

// How editors, terminals and manuals show the separator, and so how it is pasted.
constexpr std::string_view spelled_separators[] = {"\u241E", "^^", "<RS>", "\\x1e", "\\x1E", "\\u001e", "\\u001E"};
// A no-break space from a web page, and the byte order mark of a file that was appended to another.
constexpr std::string_view invisible_characters[] = {"\u00A0", "\uFEFF"};

constexpr bool is_json_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
// Of a number, `true`, `false` or `null`.
constexpr bool is_literal_character(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || c == 'E' || c == '+' || c == '-' || c == '.';
}
constexpr bool starts_value(char c) { return c == '"' || c == '{' || c == '[' || is_literal_character(c); }
constexpr bool ends_value(char c) { return c == '"' || c == '}' || c == ']' || is_literal_character(c); }

// Of the first of `prefixes` that the text starts with, or else 0.
template <std::size_t count>
std::size_t prefix_bytes(std::string_view text, const std::string_view (&prefixes)[count]) {
    const auto* found = std::ranges::find_if(prefixes, [&](std::string_view one) { return text.starts_with(one); });
    return found != std::end(prefixes) ? found->size() : 0;
}

// Of the comment that the text starts with, or else 0. One that never ends is none.
std::size_t comment_bytes(std::string_view text) {
    if (text.starts_with("//") || text.starts_with('#')) return std::min(text.find_first_of("\r\n"), text.size());
    const std::size_t close = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
    return close != std::string_view::npos ? close + 2 : 0;
}

}  // namespace

bool is_ctf2(std::string_view text) {
    while (!text.empty()) {
        if (text[0] == fragment_separator || text[0] == '{' || text[0] == '[') return true;
        const std::size_t blank =
            is_json_blank(text[0]) ? 1 : comment_bytes(text) + prefix_bytes(text, invisible_characters);
        if (blank == 0) break;
        text.remove_prefix(blank);
    }
    return prefix_bytes(text, spelled_separators) != 0;
}

std::optional<Position> FragmentScanner::find_next() {
    open_.clear();
    previous_ = ':';
    is_separated_ = false;
    for (Position from = at_;; from = ++at_, is_separated_ = true) {
        skip_blanks();
        if (at_ < json_.size() && json_[at_] != fragment_separator) break;
        if (at_ != from)
            diagnostics_.violation(from,
                                   from == 0 ? "blanks come before the first fragment" : "this fragment is blank");
        if (at_ == json_.size()) return std::nullopt;
    }
    if (!is_separated_) {
        diagnostics_.violation(at_, "this fragment has no record separator", "in CTF 2, byte 0x1E starts each one");
    }
    is_first_ = false;
    return at_;
}

Json FragmentScanner::take() {
    if (std::optional<Json> valid = take_if_valid()) return std::move(*valid);
    const Position begin = at_;
    Position end = at_;
    do {
        take_token();
        end = at_;
        skip_blanks();
    } while (!at_next_fragment());
    return parse_json(json_, begin, end, diagnostics_);
}

// What a program has written needs no mending, which would add a fifth to the time.
std::optional<Json> FragmentScanner::take_if_valid() {
    if (!is_separated_) return std::nullopt;
    const Position end = std::min(json_.find(fragment_separator, at_), json_.size());
    try {
        Json json = parse_json(json_, at_, end, diagnostics_);
        at_ = end;
        return json;
    } catch (const Error& error) {
        if (error.fatal) throw;
        return std::nullopt;
    }
}

void FragmentScanner::skip_blanks() {
    for (; at_ < json_.size() && (is_json_blank(json_[at_]) || mend_blank()); ++at_) {
        if (json_[at_] == '\n') line_break_ = at_;
    }
}

// Overwrites what stands here with blanks, if it only pads. A separator that is spelled out becomes the real one.
bool FragmentScanner::mend_blank() {
    const char c = json_[at_];
    const bool opens_array = c == '[' && is_first_ && !is_in_array_;
    if (open_.empty() && (opens_array || (c == ']' && is_in_array_) || c == ',')) {
        is_in_array_ |= opens_array;
        blank_out(1, "fragments are not the elements of an array", "leave out the brackets and commas around them");
        return true;
    }
    if (starts_value(c) || ends_value(c) || c == ':' || c == ',') return false;

    const std::string_view rest = json_.substr(at_);
    const bool opens_comment = rest.starts_with("/*");
    const std::size_t comment = opens_comment && has_endless_comment_ ? 0 : comment_bytes(rest);
    has_endless_comment_ |= opens_comment && comment == 0;
    if (comment != 0) {
        blank_out(comment, "JSON has no comments");
    } else if (const std::size_t invisible = prefix_bytes(rest, invisible_characters)) {
        blank_out(invisible, "this invisible character is no blank in JSON");
    } else if (const std::size_t separator = prefix_bytes(rest, spelled_separators)) {
        blank_out(separator, "this record separator is spelled out", "write the one byte 0x1E");
        overwrite(at_, 1, fragment_separator);
    }
    return json_[at_] == ' ';
}

void FragmentScanner::overwrite(Position from, std::size_t bytes, char with) {
    if (mended_.empty()) mended_ = json_;
    json_ = mended_.replace(from, bytes, bytes, with);
}

void FragmentScanner::blank_out(std::size_t bytes, std::string_view message, std::string_view hint) {
    diagnostics_.violation(at_, std::string{message}, std::string{hint});
    overwrite(at_, bytes, ' ');
}

// An object that starts a line cannot be part of an open one, unless it is a property's value. So a fragment that lacks
// its last brace does not swallow the others.
bool FragmentScanner::at_next_fragment() const {
    if (at_ == json_.size() || json_[at_] == fragment_separator) return true;
    return json_[at_] == '{' && previous_ != ':' && (open_.empty() || (open_.back() == '{' && line_break_ != nowhere));
}

void FragmentScanner::take_token() {
    const char c = json_[at_];
    if (c == '}' || c == ']') {
        if (previous_ == ',' && comma_ != nowhere) {
            diagnostics_.violation(comma_, "JSON allows no comma after the last item");
            overwrite(comma_, 1, ' ');
        }
        if (open_.ends_with(c == '}' ? '{' : '[')) open_.pop_back();
    } else if (line_break_ != nowhere && !open_.empty() && ends_value(previous_) && starts_value(c)) {
        diagnostics_.violation(at_, "a comma is missing before this item");
        overwrite(line_break_, 1, ',');
    }
    if (c == '{' || c == '[') open_ += c;
    if (c == ',') comma_ = ends_value(previous_) ? at_ : nowhere;
    previous_ = c;
    line_break_ = nowhere;
    ++at_;
    if (c == '"') take_string();
}

// One that has no closing quote ends with its line.
void FragmentScanner::take_string() {
    for (bool is_escaped = false; at_ < json_.size() && json_[at_] != '\n' && json_[at_] != fragment_separator;) {
        const char c = json_[at_++];
        if (c == '"' && !is_escaped) return;
        is_escaped = c == '\\' && !is_escaped;
    }
}

}  // namespace weft::metadata
