// Makes the writer's values of Python's.
#pragma once

#include <weft/writer.hpp>

#include <cstring>
#include <optional>
#include <vector>

#include "plumbing.hpp"

namespace weft::python {

// What it returns points into the value, or into what it keeps: converting one value can run code that changes another.
class Converter {
public:
    weft_value convert(const weft_type& type, py::handle value) {
        switch (type.kind) {
            case WEFT_KIND_BOOL: {
                const int is_true = call_python(PyObject_IsTrue, value.ptr());
                if (is_true < 0) throw py::error_already_set{};
                return DynamicValue(is_true);
            }
            case WEFT_KIND_FLOAT: {
                const double real = call_python(PyFloat_AsDouble, value.ptr());
                if (PyErr_Occurred() != nullptr) throw py::error_already_set{};
                return DynamicValue(real);
            }
            case WEFT_KIND_STRING:
            case WEFT_KIND_UTF8:
                if (!py::isinstance<py::str>(value)) throw py::type_error{"a str is needed"};
                return text(value);
            case WEFT_KIND_BLOB: return bytes(call_python(PyBytes_FromObject, value.ptr()));
            case WEFT_KIND_ARRAY:
            case WEFT_KIND_SEQUENCE:
            case WEFT_KIND_STRUCT: return list(type, value);
            default: return integer(type, value);
        }
    }

private:
    static weft_value integer(const weft_type& type, py::handle value) {
        const py::object number = checked(call_python(PyNumber_Index, value.ptr()));
        int overflow = 0;
        Int128 exact = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
        if (overflow != 0) {
            const bool has_64_bits = overflow > 0 && number <= integer_of(UINT64_MAX);
            exact = has_64_bits ? Int128{PyLong_AsUnsignedLongLongMask(number.ptr())} : Int128{1} << 64;
        }
        const bool is_signed = type.kind == WEFT_KIND_SIGNED, is_hex = type.kind == WEFT_KIND_HEX;
        // Hexadecimal shows bits, which may be given with a sign.
        const Int128 count = Int128{1} << type.length;
        if (exact < (is_signed || is_hex ? -count / 2 : 0) || exact >= (is_signed ? count / 2 : count)) {
            const char* name = is_signed ? "int" : is_hex ? "hex" : "uint";
            throw std::overflow_error{py::str{"{} does not fit in {}{}"}.format(number, name, type.length)};
        }
        return {exact < 0 ? WEFT_VALUE_SIGNED : WEFT_VALUE_UNSIGNED,
                0,
                {.unsigned_integer = static_cast<std::uint64_t>(exact)}};
    }

    weft_value text(py::handle value) {
        if (!PyUnicode_IS_COMPACT_ASCII(value.ptr()))
            return bytes(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogateescape"));
        return {WEFT_VALUE_BYTES,
                static_cast<std::size_t>(PyUnicode_GET_LENGTH(value.ptr())),
                {.data = PyUnicode_DATA(value.ptr())}};
    }

    // For an array, such as NumPy's, whose items lie in a row and are of the elements' very type.
    std::optional<weft_value> elements(const weft_type& element, py::handle value) {
        if (element.kind > WEFT_KIND_FLOAT || PyObject_CheckBuffer(value.ptr()) == 0) return std::nullopt;
        PyObject* made = call_python(PyMemoryView_FromObject, value.ptr());
        if (made == nullptr) {
            PyErr_Clear();
            return std::nullopt;
        }
        const Py_buffer& view = *PyMemoryView_GET_BUFFER(kept_.emplace_back(checked(made)).ptr());
        const std::string_view formats = element.kind == WEFT_KIND_FLOAT    ? "fd"
                                         : element.kind == WEFT_KIND_SIGNED ? "bhilq"
                                                                            : "BHILQ";
        const bool has_type = std::strlen(view.format) == 1 && formats.find(view.format) != formats.npos &&
                              8 * view.itemsize == element.length;
        if (!has_type || view.ndim != 1 || PyBuffer_IsContiguous(&view, 'C') == 0) return std::nullopt;
        return weft_value{WEFT_VALUE_ELEMENTS, static_cast<std::size_t>(view.shape[0]), {.data = view.buf}};
    }

    weft_value bytes(PyObject* made) {
        const auto text = kept_.emplace_back(checked(made)).cast<std::string_view>();
        return {WEFT_VALUE_BYTES, text.size(), {.data = text.data()}};
    }

    static py::object member(py::handle mapping, const char* name) {
        PyObject* found = call_python(PyMapping_GetItemString, mapping.ptr(), name);
        if (found != nullptr || PyErr_ExceptionMatches(PyExc_KeyError) == 0) return checked(found);
        PyErr_Clear();
        throw py::type_error{py::str{"the member {!r} is missing"}.format(name)};
    }

    weft_value list(const weft_type& type, py::handle value) {
        const bool is_structure = type.kind == WEFT_KIND_STRUCT,
                   is_by_name = is_structure && py::hasattr(value, "keys");
        if (py::isinstance<py::str>(value)) throw py::type_error{"several values are needed, not a str"};
        const std::optional<weft_value> whole = is_structure ? std::nullopt : elements(*type.element, value);
        if (whole && (type.kind == WEFT_KIND_SEQUENCE || whole->count == type.length)) return *whole;
        const py::tuple items = kept_.emplace_back(checked(call_python(PySequence_Tuple, value.ptr())));
        if (type.kind != WEFT_KIND_SEQUENCE && items.size() != type.length)
            throw py::type_error{py::str{"{} values are needed, not {}"}.format(type.length, items.size())};
        std::vector<weft_value> parts;
        parts.reserve(items.size());
        for (std::size_t i = 0; i < items.size(); ++i) {
            const py::handle item = is_by_name ? kept_.emplace_back(member(value, type.members[i].name)).ptr()
                                               : PyTuple_GET_ITEM(items.ptr(), i);
            parts.push_back(convert(is_structure ? type.members[i].type : *type.element, item));
        }
        return {WEFT_VALUE_LIST, items.size(), {.data = lists_.emplace_back(std::move(parts)).data()}};
    }

    std::vector<py::object> kept_;
    std::vector<std::vector<weft_value>> lists_;
};

}  // namespace weft::python
