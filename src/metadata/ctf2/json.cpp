#include "metadata/ctf2/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace weft::metadata {
namespace {

// The library's events carry no position, so it reads through this iterator, which leaves its own in `*reached`.
struct TrackedIterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    const char* at;
    const char** reached;

    reference operator*() const { return *at; }
    TrackedIterator& operator++() {
        *reached = ++at;
        return *this;
    }
    bool operator==(const TrackedIterator& other) const { return at == other.at; }
};

class Builder {
public:
    Builder(std::string_view text, Position begin, Diagnostics& diagnostics)
        : text_(text), diagnostics_(diagnostics), reached_(text.data() + begin), previous_end_(begin) {}

    Json parse(Position end) {
        nlohmann::json::sax_parse(TrackedIterator{reached_, &reached_}, TrackedIterator{text_.data() + end, &reached_},
                                  this);
        return std::move(root_);
    }

    bool null() { return add(Json::null); }
    bool boolean(bool value) { return add(Json::boolean, value ? 1 : 0); }
    bool number_integer(std::int64_t value) { return add(Json::integer, value); }
    bool number_unsigned(std::uint64_t value) { return add(Json::integer, value); }
    bool number_float(double /*value*/, const std::string& spelling) { return add(Json::real, 0, spelling); }
    bool string(std::string& value) { return add(Json::string, 0, std::move(value)); }
    static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
    bool start_object(std::size_t /*size*/) { return add(Json::object); }
    bool start_array(std::size_t /*size*/) { return add(Json::array); }

    bool key(std::string& name) {
        key_ = std::move(name);
        key_position_ = token_start();
        return true;
    }

    bool end_array() {
        token_start();
        open_.pop_back();
        return true;
    }

    bool end_object() {
        std::vector<const Json*> sorted;
        for (const Json& property : open_.back()->items) sorted.push_back(&property);
        std::ranges::stable_sort(sorted, {}, &Json::key);
        if (const auto twice = std::ranges::adjacent_find(sorted, {}, &Json::key); twice != sorted.end()) {
            diagnostics_.violation(twice[1]->position, fmt::format("`{}` is given twice", twice[1]->key));
        }
        return end_array();
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
        // The library's text starts with its own code and place.
        const std::string_view what = error.what();
        const std::size_t dash = what.find(" - ");
        const std::string_view cause = what.substr(dash != std::string_view::npos ? dash + 3 : what.find("] ") + 2);
        throw Error{token_start(), fmt::format("invalid JSON: {}", cause)};
    }

private:
    Position token_start() {
        const auto end = static_cast<Position>(reached_ - text_.data());
        const Position start = std::min(text_.substr(0, end).find_first_not_of(" \t\r\n,:", previous_end_), end);
        previous_end_ = end;
        return start;
    }

    bool add(Json::Kind kind, Int128 number = 0, std::string text = {}) {
        Position position = token_start();
        const bool is_property = !open_.empty() && open_.back()->kind == Json::object;
        if (is_property) position = key_position_;
        budget_.spend(1, position);
        Json& value = open_.empty() ? root_ : open_.back()->items.emplace_back();
        value = {number, kind, position, is_property ? std::move(key_) : std::string{}, std::move(text)};
        if (kind == Json::array || kind == Json::object) {
            check_depth(open_.size() / 4, position);  // one level of field classes takes three of JSON
            open_.push_back(&value);
        }
        return true;
    }

    std::string_view text_;
    Diagnostics& diagnostics_;
    const char* reached_;
    Position previous_end_;
    Budget budget_;
    Json root_;
    std::vector<Json*> open_;
    std::string key_;
    Position key_position_ = 0;
};

}  // namespace

bool same_value(const Json& a, const Json& b) {
    return a.kind == b.kind && a.number == b.number && a.text == b.text &&
           std::ranges::equal(a.items, b.items,
                              [](const Json& x, const Json& y) { return x.key == y.key && same_value(x, y); });
}

Json parse_json(std::string_view text, Position begin, Position end, Diagnostics& diagnostics) {
    return Builder{text, begin, diagnostics}.parse(end);
}

}  // namespace weft::metadata
