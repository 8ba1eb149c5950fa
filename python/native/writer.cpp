// Recording events that Python declares. The GIL is kept, so a stream has one thread at a time.
#include <pybind11/stl.h>
#include <weft/writer.hpp>

#include <deque>

#include "plumbing.hpp"

namespace weft::python {
namespace {

// A stream, or without one, the calling thread's own.
struct Target {
    Trace trace;
    Stream stream;
};

struct Declared {
    weft_event* event = nullptr;
};

// Builds the C interface's description from weft._event_types.Type. What it returns points into it.
class Describer {
public:
    weft_type describe(py::handle type) {
        weft_type described{static_cast<weft_kind>(type.attr("kind").cast<int>()),
                            type.attr("length").cast<std::uint32_t>()};
        std::vector<weft_field>& members = members_.emplace_back();
        for (const auto& [name, part] : py::dict{type.attr("parts")}) members.push_back({keep(name), describe(part)});
        std::vector<weft_label>& labels = labels_.emplace_back();
        for (const auto& [name, value] : py::dict{type.attr("labels")})
            labels.push_back({keep(name), value.cast<std::int64_t>(), value.cast<std::int64_t>()});

        if (described.kind == WEFT_KIND_STRUCT) {
            described.members = members.data();
            described.length = static_cast<std::uint32_t>(members.size());
        } else if (!members.empty()) {
            described.element = &members.front().type;
        }
        described.labels = labels.data();
        described.label_count = labels.size();
        return described;
    }

    const char* keep(py::handle name) {
        const std::string& kept = names_.emplace_back(name.cast<std::string>());
        if (kept.find('\0') != std::string::npos) throw py::value_error{"a name cannot hold a null character"};
        return kept.c_str();
    }

private:
    std::deque<std::string> names_;
    std::deque<std::vector<weft_field>> members_;
    std::deque<std::vector<weft_label>> labels_;
};

// What it returns points into it, since converting one value can run code that changes another.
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
                return bytes(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogateescape"));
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
        const bool is_signed = type.kind == WEFT_KIND_SIGNED, is_hex = type.kind == WEFT_KIND_HEX;
        // Hexadecimal shows bits, which may be given with a sign.
        const Int128 count = Int128{1} << type.length;
        const Range taken{is_signed || is_hex ? -count / 2 : 0, (is_signed ? count / 2 : count) - 1};
        if (number < integer_of(taken.low) || number > integer_of(taken.high)) {
            const char* name = is_signed ? "int" : is_hex ? "hex" : "uint";
            throw std::overflow_error{py::str{"{} does not fit in {}{}"}.format(number, name, type.length)};
        }
        const std::uint64_t bits = PyLong_AsUnsignedLongLongMask(number.ptr());
        const bool has_sign = is_signed || (is_hex && number < integer_of(0));
        return has_sign ? DynamicValue(static_cast<std::int64_t>(bits)) : DynamicValue(bits);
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
        const py::tuple items = checked(call_python(PySequence_Tuple, value.ptr()));
        if (type.kind != WEFT_KIND_SEQUENCE && items.size() != type.length)
            throw py::type_error{py::str{"{} values are needed, not {}"}.format(type.length, items.size())};
        std::vector<weft_value> parts;
        parts.reserve(items.size());
        for (std::size_t i = 0; i < items.size(); ++i) {
            parts.push_back(convert(is_structure ? type.members[i].type : *type.element,
                                    is_by_name ? member(value, type.members[i].name) : py::object{items[i]}));
        }
        return {WEFT_VALUE_LIST, items.size(), {.data = lists_.emplace_back(std::move(parts)).data()}};
    }

    std::vector<py::object> kept_;
    std::vector<std::vector<weft_value>> lists_;
};

[[noreturn]] void blame(const weft_event& event, const weft_field& field) {
    raise_current_exception();
    py::error_already_set error;
    const bool is_about_value = error.matches(PyExc_TypeError) || error.matches(PyExc_OverflowError);
    if (is_about_value) {
        const py::str message{"the field {!r} of {!r}: {}"};
        PyErr_SetObject(error.type().ptr(), message.format(field.name, event.name, error.value()).ptr());
    } else {
        error.restore();
    }
    throw py::error_already_set{};
}

bool record(py::handle target_handle, py::handle declared, const py::tuple& values, std::optional<std::uint64_t> ns) {
    const Target& target = *from_handle<Target>(target_handle);
    weft_event& event = *from_handle<Declared>(declared)->event;
    if (values.size() != event.field_count) {
        throw py::type_error{
            py::str{"the event {!r} takes {} values, not {}"}.format(event.name, event.field_count, values.size())};
    }
    if (!weft_is_enabled(&event)) return false;
    Converter converter;
    std::vector<weft_value> converted(values.size());
    for (std::size_t i = 0; i < converted.size(); ++i) {
        try {
            converted[i] = converter.convert(event.fields[i].type, values[i]);
        } catch (const std::exception&) {
            blame(event, event.fields[i]);
        }
    }
    weft_stream* stream =
        target.stream.handle() != nullptr ? target.stream.handle() : weft_thread_stream(target.trace.handle());
    return weft_record_values(stream, &event, converted.data(), converted.size(), ns ? &*ns : nullptr);
}

py::object declare(py::handle name, py::handle payload, std::uint8_t level) {
    Describer describer;
    const weft_type type = describer.describe(payload);
    const weft_event description{describer.keep(name), type.members, type.length, level, 0, 0};
    return handle_to(std::make_shared<Declared>(Declared{detail::call_or_throw(weft_declare, &description)}));
}

std::vector<TraceOptions::Entry> entries_of(const py::dict& entries) {
    std::vector<TraceOptions::Entry> list;
    for (const auto& [name, value] : entries)
        list.push_back({name.cast<std::string>(), value.cast<decltype(TraceOptions::Entry::value)>()});
    return list;
}

py::object open_writer(const std::string& folder, const py::kwargs& options) {
    const auto number = [&](const char* name) { return options[name].cast<int>(); };
    const TraceOptions converted{.version = static_cast<TraceOptions::Version>(number("version")),
                                 .clock = static_cast<TraceOptions::Clock>(number("clock")),
                                 .record_thread_id = options["record_thread_id"].cast<bool>(),
                                 .record_order = options["record_order"].cast<bool>(),
                                 .run = options["run"].cast<std::string>(),
                                 .packet_context = entries_of(options["packet_context"]),
                                 .environment = entries_of(options["environment"]),
                                 .rank = options["rank"].cast<std::optional<std::int32_t>>(),
                                 .buffering = static_cast<TraceOptions::Buffering>(number("buffering")),
                                 .flush_interval = std::chrono::milliseconds{number("flush_interval_ms")},
                                 .max_stream_bytes = options["max_stream_bytes"].cast<std::uint64_t>(),
                                 .when_full = static_cast<TraceOptions::WhenFull>(number("when_full"))};
    return handle_to(std::make_shared<Target>(Target{Trace{folder, converted}}));
}

py::object open_stream(py::handle writer, std::uint64_t id, std::optional<std::uint32_t> cpu_id) {
    const Trace& trace = from_handle<Target>(writer)->trace;
    return handle_to(std::make_shared<Target>(Target{trace, cpu_id ? trace.stream(id, *cpu_id) : trace.stream(id)}));
}

py::object lasting_stream(py::handle writer) {
    const Trace& trace = from_handle<Target>(writer)->trace;
    return handle_to(std::make_shared<Target>(Target{trace, trace.lasting_stream()}));
}

}  // namespace

void define_writer(py::module_& module) {
    module.def("declare", declare);
    module.def("is_enabled",
               [](py::handle declared) { return weft_is_enabled(from_handle<Declared>(declared)->event); });
    module.def("open_writer", open_writer);
    module.def("open_stream", open_stream);
    module.def("lasting_stream", lasting_stream);
    module.def("record", record);
    module.def("flush", [](py::handle target) { from_handle<Target>(target)->trace.flush(); });
    module.def("folder",
               [](py::handle target) { return py::bytes{from_handle<Target>(target)->trace.folder().string()}; });
}

}  // namespace weft::python
