#include "import/rtems_log.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "import/text.hpp"

namespace weft::import {
namespace {

constexpr std::string_view begin_marker = "BEGIN OF RECORDS", end_marker = "END OF RECORDS";

// No word of a message is this long.
constexpr std::size_t min_data_run = 24;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n'; }

std::string_view trimmed(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

std::string_view base64_suffix(std::string_view line) {
    return line.substr(
        static_cast<std::size_t>(std::find_if_not(line.rbegin(), line.rend(), is_base64).base() - line.begin()));
}

bool has_data_run(std::string_view line) {
    std::size_t run = 0;
    return std::ranges::any_of(line, [&](char c) { return (run = is_base64(c) ? run + 1 : 0) == min_data_run; });
}

// Whether a line is Base64 and no sentence. Blanks stand where lines were joined, or after each group.
bool is_bare_base64(std::string_view line) {
    for (line = trimmed(line); !line.empty();) {
        const auto length = static_cast<std::size_t>(std::ranges::find_if_not(line, is_base64) - line.begin());
        if (length == line.size()) break;
        if (length == 0 || length % 4 != 0 || !is_blank(line[length])) return false;
        line = trimmed(line.substr(length));
    }
    return true;
}

// What a logger's prefix has in common with the one before it: its punctuation.
std::string outline_of(std::string_view prefix) {
    std::string outline;
    std::ranges::copy_if(prefix, std::back_inserter(outline), [](char c) { return !is_base64(c) && !is_blank(c); });
    return outline;
}

// Times are padded with blanks, so only the words after the last punctuation are the same in number on each line.
std::size_t closing_words(std::string_view text) {
    std::size_t words = 0;
    for (std::size_t i = text.size(); i-- > 0 && (is_base64(text[i]) || is_blank(text[i]));)
        words += is_base64(text[i]) && (i == 0 || !is_base64(text[i - 1]));
    return words;
}

// Tells the lines of one block from the other output among them.
class BlockReader {
public:
    // `prefix` is what a logger has put before the first line, such as a time.
    BlockReader(std::size_t first_line, std::string_view prefix)
        : first_line_{first_line}, prefix_words_{closing_words(prefix)}, outline_{outline_of(prefix)} {}

    bool has_prefix() const { return prefix_words_ != 0 || !outline_.empty(); }

    // False if the line is some other output.
    bool add(std::string_view line, std::size_t number) {
        const std::string_view suffix = base64_suffix(line);
        const std::string_view prefix = line.substr(0, line.size() - suffix.size());
        if (is_prefix(line)) return false;
        if (!is_prefix(prefix) && is_bare_base64(line) && (!has_prefix() || prefix.empty())) {
            keep(line, number);
        } else if (is_prefix(prefix) || has_data_run(line)) {
            keep(suffix, number);  // its length will tell if it is damaged
        } else {
            return false;
        }
        return true;
    }

    // Items have no frame, so all that follows a line of the wrong length would be read out of step.
    Base64Block finish(bool lacks_end) {
        const auto usual = std::ranges::max_element(widths_, {}, [](const auto& entry) { return entry.second.lines; });
        Base64Block block{.digits = std::move(digits_), .first_line = first_line_, .lacks_end = lacks_end};
        if (lines_ <= 3 || usual->second.lines * 3 <= (lines_ - 1) * 2) return block;
        for (const auto& [length, width] : widths_) {
            if (length == usual->first || width.first_index == lines_ - 1) continue;
            if (block.damaged_line != 0 && block.damaged_line < width.first_number) continue;
            block.damaged_line = width.first_number;
            block.digits.resize(width.first_offset);
        }
        return block;
    }

private:
    // The lines of one length, and where the first is: among the block's lines, in the log, and in `digits_`.
    struct Width {
        std::size_t first_index, first_number, first_offset, lines = 0;
    };

    void keep(std::string_view digits, std::size_t number) {
        ++widths_.try_emplace(digits.size(), Width{lines_++, number, digits_.size()}).first->second.lines;
        digits_ += digits;
    }

    bool is_prefix(std::string_view text) const {
        return has_prefix() && outline_of(text) == outline_ && closing_words(text) == prefix_words_;
    }

    std::size_t first_line_, prefix_words_;
    std::string outline_;
    std::string digits_;
    std::size_t lines_ = 0;
    std::map<std::size_t, Width> widths_;
};

std::vector<Base64Block> find_marked_blocks(std::string_view text) {
    constexpr std::string_view stars = "***";
    std::vector<Base64Block> blocks;
    std::optional<BlockReader> block;
    for (std::size_t number = 1; !text.empty(); ++number) {
        std::string_view line = trimmed(take_line(text));
        if (const std::size_t begin = line.find(begin_marker); begin != std::string_view::npos) {
            if (block) blocks.push_back(block->finish(true));
            block.emplace(number, line.substr(0, std::min(begin, line.rfind(stars, begin))));
            const std::size_t closing = line.find(stars, begin);
            line = closing == std::string_view::npos ? "" : trimmed(line.substr(closing + stars.size()));
            // A dump follows its marker on one line only where all its lines were joined.
            if (!has_data_run(line) && line.find(end_marker) == std::string_view::npos) continue;
        }
        if (!block || line.empty()) continue;
        if (const std::size_t end = line.find(end_marker); end == std::string_view::npos) {
            block->add(line, number);
        } else {
            const std::string_view before = trimmed(line.substr(0, std::min(end, line.rfind(stars, end))));
            if (!before.empty()) block->add(before, number);
            blocks.push_back(block->finish(false));
            block.reset();
        }
    }
    if (block) blocks.push_back(block->finish(true));
    return blocks;
}

// Without markers, a block starts where a dump does, and ends with a short line that no long one follows.
std::vector<Base64Block> find_unmarked_block(std::string_view text, bool (*starts_dump)(std::string_view)) {
    const auto is_start = [&](std::string_view digits) {
        std::string bytes;
        decode_base64(digits.substr(0, 64), bytes);
        return starts_dump(bytes);
    };
    const std::string_view all = trimmed(text);
    std::optional<BlockReader> block;
    std::size_t width = 0;
    for (std::size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = trimmed(take_line(text)), digits = base64_suffix(line);
        if (!block && digits.size() >= min_data_run && is_start(digits)) {
            block.emplace(number, line.substr(0, line.size() - digits.size()));
            width = digits.size();
        }
        if (!block || line.empty()) continue;
        if (line.find(end_marker) != std::string_view::npos) break;
        if (!block->add(line, number) || digits.size() >= width) continue;
        std::string_view rest = trimmed(text);
        if (!has_data_run(take_line(rest))) break;
    }
    if (block) return {block->finish(false)};
    const bool is_all_base64 = std::ranges::all_of(all, [](char c) { return is_base64(c) || is_blank(c); });
    if (is_all_base64 && is_start(all)) return {{.digits = std::string{all}, .first_line = 1}};
    return {};
}

}  // namespace

std::vector<Base64Block> find_base64_blocks(std::string_view text, bool (*starts_dump)(std::string_view bytes)) {
    return text.find(begin_marker) != std::string_view::npos ? find_marked_blocks(text)
                                                             : find_unmarked_block(text, starts_dump);
}

}  // namespace weft::import
