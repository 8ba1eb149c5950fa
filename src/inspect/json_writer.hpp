// Writes a JSON object member by member, and its long lists row by row, since a whole document takes kilobytes a row.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "inspect/json.hpp"

namespace weft::inspect {

// The text is the same as json_text() gives for the whole object, which must have a member. Keys need no escapes.
class JsonWriter {
public:
    explicit JsonWriter(std::function<void(std::string_view)> put) : put_(std::move(put)) {}

    void add_members(const Json& object) {
        for (const auto& [key, value] : object.items()) {
            start_member(key);
            add_indented(value, "\n  ");
        }
    }

    template <typename Items, typename Describe>
    void add_list(std::string_view key, const Items& items, const Describe& describe) {
        start_member(key);
        std::string_view before = "[\n    ";
        for (const auto& item : items) {
            text_ += std::exchange(before, ",\n    ");
            add_indented(describe(item), "\n    ");
            if (text_.size() >= buffer_bytes) put_(std::exchange(text_, {}));
        }
        text_ += items.empty() ? "[]" : "\n  ]";
    }

    void finish() { put_(text_ += "\n}\n"); }

private:
    static constexpr std::size_t buffer_bytes = 64 << 10;

    void start_member(std::string_view key) {
        text_.append(std::exchange(before_member_, ",\n  \"")).append(key).append("\": ");
    }

    void add_indented(const Json& value, std::string_view line_start) {
        const std::string lines = json_text(value);
        for (std::size_t begin = 0, end = 0; begin < lines.size(); begin = end + 1) {
            end = lines.find('\n', begin);
            text_.append(begin != 0 ? line_start : "").append(lines, begin, end - begin);
        }
    }

    std::function<void(std::string_view)> put_;
    std::string text_;
    std::string_view before_member_ = "{\n  \"";
};

}  // namespace weft::inspect
