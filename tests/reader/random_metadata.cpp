#include "reader/random_metadata.hpp"

#include <fmt/format.h>

#include <vector>

namespace weft::test {
namespace {

class Generator {
public:
    explicit Generator(std::mt19937_64& random) : random_(random), order_(pick({"little-endian", "big-endian"})) {}

    std::string metadata() {
        const std::string id = member("id", number("unsigned-integer", 2, R"(,"roles":["event-record-class-id"])"));
        const std::string time =
            member("t", number("unsigned-integer", 1 + below(40), R"(,"roles":["default-clock-timestamp"])"));
        std::string text =
            "\x1E"
            R"({"type":"preamble","version":2})"
            "\x1E"
            R"({"type":"clock-class","id":"c","frequency":1000000000})";
        text += fmt::format(
            "\x1E"
            R"({{"type":"data-stream-class","default-clock-class-id":"c","packet-context-field-class":{},)"
            R"("event-record-header-field-class":{},"event-record-common-context-field-class":{}}})",
            structure({member("begin", number("unsigned-integer", 16, R"(,"roles":["default-clock-timestamp"])"))}),
            structure({id, time}), random_structure(1));
        for (int event = 0; event < 4; ++event) {
            text += fmt::format(
                "\x1E"
                R"({{"type":"event-record-class","id":{0},"name":"e{0}","payload-field-class":{1}}})",
                event, random_structure(3));
        }
        return text;
    }

private:
    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
    std::string pick(std::initializer_list<const char*> choices) { return choices.begin()[below(choices.size())]; }
    std::string alignment() { return pick({"1", "1", "1", "2", "8", "8", "8", "16", "32", "64"}); }

    static std::string member(std::string_view name, std::string_view type) {
        return fmt::format(R"({{"name":"{}","field-class":{}}})", name, type);
    }
    std::string structure(const std::vector<std::string>& members) {
        return fmt::format(R"({{"type":"structure","minimum-alignment":{},"member-classes":[{}]}})", alignment(),
                           fmt::join(members, ","));
    }

    std::string number(std::string_view type, std::uint64_t length, std::string_view more = {}) {
        const std::string aligned = alignment();
        const std::string bit_order =
            below(8) == 0 ? fmt::format(R"(,"bit-order":"{}")", pick({"first-to-last", "last-to-first"})) : "";
        return fmt::format(R"({{"type":"fixed-length-{}","length":{},"byte-order":"{}","alignment":{}{}{}}})", type,
                           length, order_, aligned, bit_order, more);
    }

    // Each structure starts with two small integers, which fields inside it may depend on.
    std::string random_structure(int depth) {
        std::vector<std::string> members{member("n", number("unsigned-integer", 2)),
                                         member("s", number("signed-integer", 2))};
        ++levels_;
        for (std::uint64_t i = below(5); i > 0; --i)
            members.push_back(member(fmt::format("f{}", i), random_field(depth)));
        --levels_;
        return structure(members);
    }

    std::string location(std::string_view name) {
        std::string path;
        for (std::uint64_t up = below(levels_); up > 0; --up) path += "null,";
        return fmt::format(R"({{"path":[{}"{}"]}})", path, name);
    }

    std::string sized(std::string_view type, std::string_view more) {
        if (below(2) == 0) return fmt::format(R"({{"type":"static-length-{}","length":{}{}}})", type, below(4), more);
        return fmt::format(R"({{"type":"dynamic-length-{}","length-field-location":{}{}}})", type, location("n"), more);
    }

    std::string option(std::string_view ranges, int depth) {
        return fmt::format(R"({{"selector-field-ranges":{},"field-class":{}}})", ranges, random_field(depth - 1));
    }

    std::string random_field(int depth) {
        switch (below(depth > 0 ? 15 : 9)) {
            case 0:
            case 1:
                return number(pick({"unsigned-integer", "signed-integer"}), 1 + below(64),
                              fmt::format(R"(,"preferred-display-base":{})", pick({"2", "8", "10", "16"})));
            case 2:
                return number("unsigned-integer", 8 << below(4), R"(,"mappings":{"low":[[0,3]],"odd":[[1,1],[3,3]]})");
            case 3: return number(pick({"boolean", "bit-array"}), 1 + below(16));
            case 4: return number("floating-point-number", 32 << below(2));
            case 5: return fmt::format(R"({{"type":"variable-length-{}-integer"}})", pick({"signed", "unsigned"}));
            case 6:
                if (below(3) == 0) return numbered_name();
                return fmt::format(R"({{"type":"null-terminated-string","encoding":"{}"}})",
                                   pick({"utf-8", "utf-8", "utf-16le"}));
            case 7: return sized("string", "");
            case 8: return sized("blob", "");
            case 9: return below(4) == 0 ? structure({}) : random_structure(depth - 1);
            case 10:
                return structure(
                    {member("a", random_field_without_references()), member("b", random_field_without_references())});
            case 11:
            case 12:
                return sized("array", fmt::format(R"(,"minimum-alignment":{},"element-field-class":{})", alignment(),
                                                  random_field(depth - 1)));
            case 13:
                return fmt::format(
                    R"({{"type":"optional","selector-field-location":{},"selector-field-ranges":[[-2,0]],"field-class":{}}})",
                    location("s"), random_field(depth - 1));
            default:
                return fmt::format(R"({{"type":"variant","selector-field-location":{},"options":[{},{}]}})",
                                   location("s"), option("[[0,0]]", depth), option("[[-2,-1],[1,1]]", depth));
        }
    }

    std::string numbered_name() const {
        return fmt::format(
            R"({{"type":"fixed-length-unsigned-integer","length":8,"byte-order":"{}","alignment":8,)"
            R"("mappings":{{"a":[[0,0],[90,130]],"b, longer":[[100,200]],"weft:unnamed":[[255,255]]}}}})",
            order_);
    }

    // So that some arrays have elements that are structures of a fixed size.
    std::string random_field_without_references() {
        const std::string integer = number("signed-integer", 1 + below(24));
        return below(3) != 0 ? integer
                             : fmt::format(R"({{"type":"static-length-array","length":{},"element-field-class":{}}})",
                                           below(3), integer);
    }

    std::mt19937_64& random_;
    std::string order_;
    std::uint64_t levels_ = 0;  // of enclosing structures
};

}  // namespace

std::string random_metadata(std::mt19937_64& random) { return Generator{random}.metadata(); }

std::string random_data(std::mt19937_64& random, std::size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 3 == 0 ? 0 : random());
    return bytes;
}

}  // namespace weft::test
