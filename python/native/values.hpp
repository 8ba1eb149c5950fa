// Fields as Python's values, in the forms that they have in JSON Lines.
#pragma once

#include <weft/field_view.hpp>

#include <unordered_map>

#include "output/tables/tables.hpp"
#include "plumbing.hpp"
#include "schema/query.hpp"

namespace weft::python {

class Values {
public:
    explicit Values(bool labels) : shows_labels_(labels) {}

    // Bookkeeping is left out of a packet's structures.
    py::object of(const FieldView& field, bool in_packet) {
        switch (field.kind()) {
            case FieldKind::boolean: return py::bool_{field.as<bool>()};
            case FieldKind::floating_point: return py::float_{field.as<double>()};
            case FieldKind::string: {
                const std::string_view text = output::cell_text(field, scratch_);
                return checked(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
            }
            case FieldKind::blob: return py::bytes{field.bytes().data(), field.bytes().size()};
            case FieldKind::structure: return of_structure(field, in_packet);
            case FieldKind::array: {
                py::list elements;
                for (const FieldView element : field) elements.append(of(element, in_packet));
                return elements;
            }
            case FieldKind::optional:
            case FieldKind::variant: return field.size() != 0 ? of(*field.begin(), in_packet) : py::none{};
            default: return shows_labels_ && field.type().mappings ? of_labels(field) : of_integer(field);
        }
    }

private:
    static py::object of_integer(const FieldView& field) {
        if (field.type().length > 64) [[unlikely]]
            return checked(PyLong_FromString(field.digits(16).c_str(), nullptr, 16));
        return checked(field.kind() == FieldKind::signed_integer
                           ? PyLong_FromLongLong(static_cast<std::int64_t>(field.bits()))
                           : PyLong_FromUnsignedLongLong(field.bits()));
    }

    static py::object of_labels(const FieldView& field) {
        const std::vector<std::string_view> labels = field.labels();
        if (field.kind() != FieldKind::bit_array && labels.size() < 2)
            return labels.empty() ? of_integer(field) : text_of(labels.front());
        py::list texts;
        for (const std::string_view label : labels) texts.append(text_of(label));
        return texts;
    }

    py::object of_structure(const FieldView& field, bool in_packet) {
        py::dict members;
        for (const FieldView member : field) {
            if (in_packet && is_bookkeeping(member.type())) continue;
            py::object& name = names_[member.place().node];
            if (!name) name = text_of(member.name());
            members[name] = of(member, in_packet);
        }
        return members;
    }

    bool shows_labels_;
    std::unordered_map<const detail::Node*, py::object> names_;
    std::string scratch_;
};

}  // namespace weft::python
