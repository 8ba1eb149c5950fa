#include "output/tables/arrow_column.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>

#include "output/lines/quote.hpp"
#include "schema/query.hpp"

namespace weft::output {
namespace {

using Kind = Column::Kind;

// What an ArrowSchema or an ArrowArray points to. A consumer may move a child out, which clears its `release`.
template <typename Exported>
struct Children {
    explicit Children(std::vector<Exported> exported) : all(std::move(exported)) {
        for (Exported& child : all) pointers.push_back(&child);
    }
    Children(const Children&) = delete;
    Children& operator=(const Children&) = delete;
    ~Children() {
        for (Exported& child : all) {
            if (child.release != nullptr) child.release(&child);
        }
        if (dictionary.release != nullptr) dictionary.release(&dictionary);
    }

    std::vector<Exported> all;
    std::vector<Exported*> pointers;
    Exported dictionary{};
};

struct SchemaParts {
    std::string format, name;
    Children<ArrowSchema> children;
};

struct ArrayParts {
    std::vector<Bytes> buffers;
    std::vector<const void*> pointers;
    Children<ArrowArray> children;
};

template <typename Parts, typename Exported>
void release(Exported* exported) {
    delete static_cast<Parts*>(exported->private_data);
    exported->release = nullptr;
}

ArrowArray arrow_array(std::size_t length, std::size_t null_count, std::vector<Bytes> buffers,
                       std::vector<ArrowArray> children) {
    auto* parts = new ArrayParts{std::move(buffers), {}, Children{std::move(children)}};
    for (const Bytes& buffer : parts->buffers) parts->pointers.push_back(buffer.data());
    return {.length = static_cast<std::int64_t>(length),
            .null_count = static_cast<std::int64_t>(null_count),
            .n_buffers = std::ssize(parts->pointers),
            .n_children = std::ssize(parts->children.all),
            .buffers = parts->pointers.data(),
            .children = parts->children.pointers.data(),
            .release = release<ArrayParts>,
            .private_data = parts};
}

// All ones, but for these.
Bytes bitmap(std::size_t length, const std::vector<std::size_t>& zeros) {
    Bytes bytes;
    char* bits = bytes.extend(length / 8 + 1);
    std::memset(bits, 0xFF, bytes.size());
    for (const std::size_t index : zeros) bits[index / 8] = static_cast<char>(bits[index / 8] & ~(1 << index % 8));
    return bytes;
}

std::string format_of(const Column& column) {
    switch (column.kind) {
        case Kind::boolean: return "b";
        case Kind::integer:
            if (column.bits == 128) return "d:38,0";
            return {(column.is_signed ? "csil" : "CSIL")[std::countr_zero(column.bits / 8)]};
        case Kind::real: return column.bits == 32 ? "f" : "g";
        case Kind::bytes: return "z";
        case Kind::list: return "+l";
        case Kind::structure: return "+s";
        default: return "u";
    }
}

}  // namespace

void Bytes::grow(std::size_t needed) {
    const std::size_t capacity = std::max({needed, 2 * capacity_, expected_size_, std::size_t{64}});
    char* grown = static_cast<char*>(std::realloc(data_.get(), capacity));
    if (grown == nullptr) throw std::bad_alloc{};
    std::ignore = data_.release();
    data_.reset(grown);
    capacity_ = capacity;
}

Bytes Bytes::take() {
    Bytes taken = std::exchange(*this, {});
    expected_size_ = taken.size_ + taken.size_ / 8;
    return taken;
}

ArrowColumn::ArrowColumn(const Column& column)
    : kind_(column.kind), bits_(column.kind == Kind::boolean ? 8 : column.bits) {
    for (const Column& part : column.parts) parts_.emplace_back(part);
    if (has_offsets()) offsets_.push(std::int32_t{0});
}

void ArrowColumn::add_other(const FieldView& field, bool in_packet, Tools& tools) {
    const auto add_counted = [&](std::string_view bytes) {
        tools.added_bytes += bytes.size();
        add_text(bytes);
    };
    switch (kind_) {
        case Kind::boolean: return add_bits(field.as<bool>() ? 1 : 0);
        case Kind::integer: return add_wide(field.as<Int128>());
        case Kind::real:
            return add_bits(bits_ == 32 ? std::bit_cast<std::uint32_t>(field.as<float>())
                                        : std::bit_cast<std::uint64_t>(field.as<double>()));
        case Kind::text:
        case Kind::labels: return add_counted(cell_text(field, tools.scratch));
        case Kind::bytes: return add_counted({field.bytes().data(), field.bytes().size()});
        case Kind::json: return add_counted(tools.json.text(field, in_packet));
        case Kind::list:
            for (const FieldView element : field) parts_[0].add(held_value(element), in_packet, tools);
            tools.added_bytes += field.size() * sizeof(std::uint64_t) * (1 + parts_[0].parts_.size());
            return end_item();
        case Kind::structure:
            auto part = parts_.begin();
            for (const FieldView member : field) {
                if (!in_packet || !is_bookkeeping(member.type())) (part++)->add(held_value(member), in_packet, tools);
            }
            ++length_;
    }
}

void ArrowColumn::add_wide(Int128 value) {
    values_.push(value);
    ++length_;
}

void ArrowColumn::add_text(std::string_view text) {
    text.copy(values_.extend(text.size()), text.size());
    end_item();
}

void ArrowColumn::end_item() {
    const std::size_t end = kind_ == Kind::list ? parts_[0].length_ : values_.size();
    if (end > std::numeric_limits<std::int32_t>::max())
        throw std::length_error{"a field is too large for a table: it has over 2 GiB, or 2^31 elements"};
    offsets_.push(static_cast<std::int32_t>(end));
    ++length_;
}

void ArrowColumn::add_null() {
    nulls_.push_back(length_);
    if (has_offsets()) return end_item();
    if (kind_ != Kind::structure) return bits_ == 128 ? add_wide(0) : add_bits(0);
    for (ArrowColumn& part : parts_) part.add_null();
    ++length_;
}

void ArrowColumn::add_gap(std::size_t nulls) {
    gaps_.push_back({static_cast<std::uint32_t>(length_), static_cast<std::uint32_t>(nulls)});
    skipped_ += nulls;
}

// Empty if there is no null.
Bytes ArrowColumn::validity() const {
    if (gaps_.empty()) return nulls_.empty() ? Bytes{} : bitmap(length_, nulls_);
    Bytes bytes;
    char* bits = bytes.extend((length_ + skipped_) / 8 + 1);
    std::memset(bits, 0, bytes.size());
    auto gap = gaps_.begin();
    auto null = nulls_.begin();
    for (std::size_t index = 0, row = 0; index < length_; ++index, ++row) {
        for (; gap != gaps_.end() && gap->index == index; ++gap) row += gap->nulls;
        if (null != nulls_.end() && *null == index) {
            ++null;
        } else {
            bits[row / 8] = static_cast<char>(bits[row / 8] | 1 << row % 8);
        }
    }
    return bytes;
}

// A null has a value of zeros, or repeats the offset before it.
void ArrowColumn::fill_gaps() {
    if (kind_ == Kind::structure) {
        for (ArrowColumn& part : parts_) {
            part.gaps_ = gaps_;
            part.skipped_ = skipped_;
        }
    } else {
        Bytes& items = has_offsets() ? offsets_ : values_;
        const std::size_t item_bytes = has_offsets() ? sizeof(std::int32_t) : bits_ / 8;
        Bytes filled;
        char* out = filled.extend(items.size() + skipped_ * item_bytes);
        const char* in = items.data();
        for (const Gap& gap : gaps_) {
            const char* end = items.data() + (gap.index + (has_offsets() ? 1 : 0)) * item_bytes;
            out = std::copy(std::exchange(in, end), end, out);
            if (!has_offsets()) out = std::fill_n(out, gap.nulls * item_bytes, '\0');
            for (std::uint32_t i = 0; has_offsets() && i < gap.nulls; ++i, out += sizeof(std::int32_t))
                std::memcpy(out, end - sizeof(std::int32_t), sizeof(std::int32_t));
        }
        std::copy(in, items.data() + items.size(), out);
        items = std::move(filled);
    }
    length_ += std::exchange(skipped_, 0);
    gaps_.clear();
}

ArrowColumn ArrowColumn::split_off() {
    ArrowColumn taken{kind_, bits_};
    std::swap(taken.length_, length_);
    std::swap(taken.skipped_, skipped_);
    taken.nulls_.swap(nulls_);
    taken.gaps_.swap(gaps_);
    taken.values_ = values_.take();
    taken.offsets_ = offsets_.take();
    if (has_offsets()) offsets_.push(std::int32_t{0});
    for (ArrowColumn& part : parts_) taken.parts_.push_back(part.split_off());
    return taken;
}

ArrowArray ArrowColumn::take() {
    std::vector<Bytes> buffers;
    buffers.push_back(validity());
    const std::size_t null_count = std::exchange(nulls_, {}).size() + skipped_;
    if (!gaps_.empty()) fill_gaps();
    if (has_offsets()) {
        buffers.push_back(offsets_.take());
        offsets_.push(std::int32_t{0});
    }
    if (kind_ == Kind::boolean) {
        std::vector<std::size_t> zeros;
        for (std::size_t i = 0; i < length_; ++i) {
            if (values_.data()[i] == 0) zeros.push_back(i);
        }
        values_ = bitmap(length_, zeros);
    }
    if (kind_ != Kind::list && kind_ != Kind::structure) {
        values_.extend(1);  // some consumers refuse a null buffer, even for no bytes
        buffers.push_back(values_.take());
    }
    std::vector<ArrowArray> children;
    children.reserve(parts_.size());
    for (ArrowColumn& part : parts_) children.push_back(part.take());
    return arrow_array(std::exchange(length_, 0), null_count, std::move(buffers), std::move(children));
}

ArrowSchema arrow_schema(const Column& column) {
    std::vector<ArrowSchema> children;
    for (Column part : column.parts) {
        if (column.kind == Kind::list) part.name = "item";
        children.push_back(arrow_schema(part));
    }
    std::string scratch;
    return arrow_schema(format_of(column), std::string{valid_text(column.name, scratch)}, std::move(children));
}

ArrowSchema arrow_schema(std::string format, std::string name, std::vector<ArrowSchema> children,
                         std::optional<ArrowSchema> dictionary) {
    auto* parts = new SchemaParts{std::move(format), std::move(name), Children{std::move(children)}};
    parts->children.dictionary = dictionary.value_or(ArrowSchema{});
    return {.format = parts->format.c_str(),
            .name = parts->name.c_str(),
            .flags = ARROW_FLAG_NULLABLE,
            .n_children = std::ssize(parts->children.all),
            .children = parts->children.pointers.data(),
            .dictionary = dictionary ? &parts->children.dictionary : nullptr,
            .release = release<SchemaParts>,
            .private_data = parts};
}

ArrowArray arrow_structure(std::size_t length, std::vector<ArrowArray> children) {
    return arrow_array(length, 0, std::vector<Bytes>(1), std::move(children));
}

void set_dictionary(ArrowArray& array, std::shared_ptr<const ArrowArray> dictionary) {
    using Share = std::shared_ptr<const ArrowArray>;
    array.dictionary = &static_cast<ArrayParts*>(array.private_data)->children.dictionary;
    *array.dictionary = *dictionary;
    array.dictionary->private_data = new Share{std::move(dictionary)};
    array.dictionary->release = release<Share>;
}

}  // namespace weft::output
