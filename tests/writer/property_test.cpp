// Random classes with random values, in both versions of CTF, are read back as they were recorded.

#include <rapidcheck.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <random>
#include <sstream>

#include "writer/events.hpp"

namespace weft::test {
namespace {

using Version = TraceOptions::Version;

int pick(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

// A value, and how Babeltrace shows it.
struct Sample {
    DynamicValue value;
    std::string text;
    std::optional<std::size_t> length{};  // of a field that has one before it
};

struct Shape {
    DynamicType type;
    std::function<Sample()> draw;
};

class Generator {
public:
    explicit Generator(Version version) : is_ctf2_{version == Version::ctf2} {}

    Shape structure(int depth, std::vector<DynamicField>& fields) {
        // Each name, and how CTF 1.8 spells it.
        std::vector<std::pair<std::string, std::string>> names = {
            {"a", "a"},        {"_a", "_a"},        {"stream", "stream"},      {"integer", "integer"},
            {"Bool", "Bool"},  {"9", "9"},          {"a.b", "a_x2Eb"},         {"\"", "_x22"},
            {"é", "_xC3_xA9"}, {"_x41", "_x5Fx41"}, {"timestamp", "timestamp"}};
        std::vector<std::pair<std::string, Shape>> members;
        for (int count = pick(1, 4); count > 0; --count) {
            const auto name = names.begin() + pick(0, static_cast<int>(names.size()) - 1);
            members.emplace_back(is_ctf2_ ? name->first : name->second, any(depth + 1));
            fields.push_back({name->first, members.back().second.type});
            names.erase(name);
        }
        return {DynamicType::structure(fields), [this, members] {
                    std::vector<DynamicValue>& list = lists_.emplace_back();
                    std::string text;
                    for (const auto& [name, shape] : members) {
                        const Sample sample = shape.draw();
                        list.push_back(sample.value);
                        text += (text.empty() ? "" : ", ") + member_text(name, sample);
                    }
                    return Sample{std::span<const DynamicValue>{list}, "{ " + text + " }"};
                }};
    }

private:
    static std::string member_text(const std::string& name, const Sample& sample) {
        const std::string length = sample.length ? name + "_length = " + std::to_string(*sample.length) + ", " : "";
        return length + name + " = " + sample.text;
    }

    Shape any(int depth) {
        std::vector<DynamicField> members;
        switch (pick(0, depth < 3 ? 16 : 12)) {
            case 0: return integer<std::int8_t>();
            case 1: return integer<std::uint16_t>();
            case 2: return integer<std::int32_t>();
            case 3: return integer<std::int64_t>();
            case 4: return integer<std::uint64_t>();
            case 5: return hexadecimal();
            case 6: return real<float>();
            case 7: return real<double>();
            case 8: return boolean();
            case 9: return enumeration();
            case 10: return text<std::string>();
            case 11: return text<Utf8>();
            case 12: return blob();
            case 13: return list(any(depth + 1), pick(1, 3));
            case 14: return list(any(depth + 1), 0);
            default: return structure(depth, members);
        }
    }

    template <class T>
    static T number() {
        return *rc::gen::resize(
            100, rc::gen::oneOf(rc::gen::arbitrary<T>(),
                                rc::gen::element(std::numeric_limits<T>::min(), std::numeric_limits<T>::max())));
    }

    template <class T>
    static Shape integer() {
        return {DynamicType::of<T>(), [] {
                    const T value = number<T>();
                    return Sample{value, std::to_string(value)};
                }};
    }

    static Shape hexadecimal() {
        return {DynamicType::of<Hex<std::uint64_t>>(), [] {
                    const auto value = number<std::uint64_t>();
                    return Sample{value, (std::ostringstream{} << "0x" << std::hex << std::uppercase << value).str()};
                }};
    }

    template <class T>
    static Shape real() {
        return {DynamicType::of<T>(), [] {
                    const double value = number<T>();
                    return Sample{value, (std::ostringstream{} << value).str()};
                }};
    }

    Shape boolean() const {
        return {DynamicType::of<bool>(), [this] {
                    const int value = pick(0, 1);
                    const std::string word = value == 1 ? "true" : "false";
                    return Sample{value, is_ctf2_ ? word : labelled(word, value)};
                }};
    }

    static std::string labelled(const std::string& label, int value) {
        return "( \"" + label + "\" : container = " + std::to_string(value) + " )";
    }

    static Shape enumeration() {
        return {DynamicType::enumeration(DynamicType::of<std::int16_t>(), {{"_below é", -9, -1}, {"enum", 0, 9}}), [] {
                    const int value = pick(-9, 9);
                    return Sample{value, labelled(value < 0 ? "_below é" : "enum", value)};
                }};
    }

    template <class T>
    Shape text() {
        return {DynamicType::of<T>(), [this] {
                    constexpr std::array<std::array<const char*, 2>, 5> pieces = {
                        {{"x", "x"}, {"é", "é"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\\", "\\\\"}}};
                    std::string& value = strings_.emplace_back();
                    std::string shown;
                    for (int count = pick(0, 6); count > 0; --count) {
                        const auto& piece = pieces.at(pick(0, pieces.size() - 1));
                        value += piece[0];
                        shown += piece[1];
                    }
                    return Sample{value, '"' + shown + '"',
                                  std::same_as<T, Utf8> ? std::optional{value.size()} : std::nullopt};
                }};
    }

    Shape blob() {
        return {DynamicType::of<Blob>(), [this] {
                    std::string& value = strings_.emplace_back();
                    std::ostringstream shown;
                    for (int i = 0, count = pick(0, 3); i < count; ++i) {
                        const int byte = pick(0, 255);
                        value += static_cast<char>(byte);
                        if (is_ctf2_) {
                            shown << ' ' << std::hex << byte / 16 << byte % 16;
                        } else {
                            shown << (i == 0 ? " [" : ", [") << i << "] = 0x" << std::hex << std::uppercase << byte;
                        }
                    }
                    return Sample{value, is_ctf2_ ? "{" + shown.str() + " }" : "[" + shown.str() + " ]", value.size()};
                }};
    }

    // With a length of 0, a sequence.
    Shape list(const Shape& element, int length) {
        return {length == 0 ? DynamicType::sequence(element.type) : DynamicType::array(element.type, length),
                [this, element, length] {
                    std::vector<DynamicValue>& items = lists_.emplace_back();
                    std::string shown;
                    for (int i = 0, count = length == 0 ? pick(0, 3) : length; i < count; ++i) {
                        const Sample item = element.draw();
                        items.push_back(item.value);
                        shown += (i == 0 ? " [" : ", [") + std::to_string(i) + "] = ";
                        shown += item.length ? "{ " + member_text("items", item) + " }" : item.text;
                    }
                    return Sample{std::span<const DynamicValue>{items}, "[" + shown + " ]",
                                  length == 0 ? std::optional{items.size()} : std::nullopt};
                }};
    }

    bool is_ctf2_;
    // What the values view.
    std::deque<std::string> strings_;
    std::deque<std::vector<DynamicValue>> lists_;
};

using Property = WriterTest;

TEST_F(Property, WhatIsRecordedIsWhatIsRead) {
    EXPECT_TRUE(rc::check([] {
        const TemporaryFolder own;
        const Version version = *rc::gen::element(Version::ctf1_8, Version::ctf2);
        Generator generator{version};
        std::vector<std::vector<DynamicField>> classes(pick(1, 4));
        std::vector<std::pair<std::size_t, Sample>> events;
        std::vector<std::string> expected;
        for (std::size_t i = 0; i < classes.size(); ++i) {
            const Shape shape = generator.structure(0, classes[i]);
            for (int count = pick(1, 10); count > 0; --count) {
                events.emplace_back(i, shape.draw());
                expected.push_back("e" + std::to_string(i) + " " + events.back().second.text);
            }
        }
        // In a child, since a process keeps its classes, and every later trace would have them too.
        in_child([&] {
            const Stream stream = Trace{own.path(), {.version = version}}.stream(0);
            for (const auto& [i, sample] : events) {
                const auto* first = static_cast<const DynamicValue*>(sample.value.as.data);
                const std::vector<DynamicValue> fields(first, first + sample.value.count);
                EXPECT_TRUE(stream.record(DynamicEvent{"e" + std::to_string(i), classes[i]}, fields));
            }
        });
        RC_ASSERT(texts(read_trace(own.path())) == expected);
    }));
}

#ifdef WEFT_HAS_COMMAND
// The text above shows six digits.
TEST_F(Property, FloatsKeepEveryBit) {
    const Stream stream = Trace{folder}.stream(0);
    std::mt19937_64 random{1};
    std::vector<double> recorded;
    while (recorded.size() < 1000) {
        const auto value = std::bit_cast<double>(random());
        if (!std::isnormal(value)) continue;
        stream.record<Event<"real", Field<"x", double>>>(value);
        recorded.push_back(value);
    }
    std::vector<double> found;
    std::istringstream lines{run({weft_command, "convert", "--to", "jsonl", folder}).out};
    for (std::string line; std::getline(lines, line);) found.push_back(std::stod(line.substr(line.rfind(':') + 1)));
    EXPECT_EQ(found, recorded);
}
#endif

}  // namespace
}  // namespace weft::test
