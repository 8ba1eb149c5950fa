#include "metadata/draft.hpp"

#include <fmt/format.h>

#include <bit>
#include <limits>

namespace weft::metadata {

std::string Reference::text() const { return fmt::to_string(fmt::join(path, ".")); }

void Draft::add(DraftMember member, Diagnostics& diagnostics) {
    constexpr std::size_t many = 32;
    if (const std::optional<std::size_t> index = find(member.name)) {
        diagnostics.violation(member.position, fmt::format("`{}` is declared twice", member.name),
                              "this one is shown with a number after its name");
        DraftMember& first = members_[*index];
        member.occurrence = ++first.occurrences;
        if (!first.namesake) first.namesake = members_.size();
    }
    if (!index_ && members_.size() >= many) {
        index_ = std::make_shared<std::unordered_map<std::string, std::size_t>>();
        for (std::size_t i = 0; i < members_.size(); ++i) index_->emplace(members_[i].name, i);
    }
    if (index_) index_->emplace(member.name, members_.size());
    add_nameless(std::move(member));
}

void Draft::add_nameless(DraftMember member) {
    depth_ = std::max(depth_, member.type->depth_ + 1);
    check_depth(depth_, member.position);
    members_.push_back(std::move(member));
}

std::optional<std::size_t> Draft::find(const std::string& name) const {
    if (index_) {
        const auto found = index_->find(name);
        return found == index_->end() ? std::nullopt : std::optional{found->second};
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
        if (members_[i].name == name) return i;
    }
    return std::nullopt;
}

void DraftTrace::add_stream(DraftStream stream) {
    if (streams.size() == limits::stream_classes) {
        throw Error{stream.position,
                    fmt::format("the metadata is over the limit of {} stream classes", limits::stream_classes),
                    "streams that have the same events can share one", true};
    }
    streams.push_back(std::move(stream));
}

void DraftTrace::set_environment(const std::string& name, std::variant<Int128, std::string> value) {
    const auto [known, is_new] = environment_indexes.emplace(name, shape.environment.size());
    if (is_new) shape.environment.push_back({name});
    shape.environment[known->second].value = std::move(value);
}

std::shared_ptr<const Flaw> DraftTrace::add_flaw(Error error) {
    if (error.fatal) throw Error{std::move(error)};
    return flaws.emplace_back(std::make_shared<const Flaw>(Flaw{std::move(error)}));
}

std::uint64_t checked_alignment(std::uint64_t bits, Position position) {
    if (!std::has_single_bit(bits)) {
        throw Error{position, fmt::format("an alignment must be a power of two, not {}", bits), "it counts bits"};
    }
    if (bits > limits::alignment_bits) {
        throw Error{position, fmt::format("this alignment is over the limit of {} bits", limits::alignment_bits)};
    }
    return bits;
}

std::uint64_t checked_number_length(std::uint64_t bits, Position position) {
    if (bits == 0) throw Error{position, "a number must have at least one bit"};
    if (bits > limits::number_bits) {
        throw Error{position, fmt::format("this number is over the limit of {} bits", limits::number_bits)};
    }
    return bits;
}

void set_offset(ClockClass& clock, Int128 seconds, Int128 cycles, Position position) {
    const Int128 frequency = clock.frequency_hz;
    const Int128 remainder = (cycles % frequency + frequency) % frequency;
    seconds += (cycles - remainder) / frequency;
    using Limits = std::numeric_limits<std::int64_t>;
    if (seconds < Limits::min() || seconds > Limits::max()) {
        throw Error{position, "the clock's offset does not fit in a signed 64-bit count of seconds"};
    }
    clock.offset_seconds = static_cast<std::int64_t>(seconds);
    clock.offset_cycles = static_cast<std::uint64_t>(remainder);
}

}  // namespace weft::metadata
