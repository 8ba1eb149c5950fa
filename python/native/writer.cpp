// Recording events that Python declares. The GIL is kept, so a stream has one thread at a time.
#include <pybind11/stl.h>
#include <structmember.h>
#include <weft/writer.hpp>

#include <array>
#include <deque>
#include <span>
#include <utility>

#include "converter.hpp"

namespace weft::python {
namespace {

// A stream, or without one, the calling thread's own.
struct Target {
    Trace trace;
    Stream stream;
};

struct Declared {
    weft_event* event = nullptr;
    py::tuple field_names;  // interned, as the keywords of a call are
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

// The base of weft.Writer and weft.Stream. Its methods are called without the tuples and the dispatch of pybind11.
struct RecorderObject {
    PyObject_HEAD PyObject* target;
};

// The arguments of a call after the event.
struct Arguments {
    std::span<PyObject* const> in_order;
    PyObject* keywords = nullptr;  // a tuple, or null. Their values follow the others

    std::size_t keyword_count() const { return keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0; }

    // Null if it has none.
    PyObject* value_for(const Declared& declared, std::size_t field) const {
        if (field < in_order.size()) return in_order[field];
        PyObject* name = PyTuple_GET_ITEM(declared.field_names.ptr(), field);
        for (const bool by_text : {false, true}) {
            for (std::size_t i = 0; i < keyword_count(); ++i) {
                PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
                if (by_text ? PyUnicode_Compare(keyword, name) == 0 : keyword == name)
                    return in_order.data()[in_order.size() + i];
            }
        }
        return nullptr;
    }
};

[[noreturn]] void refuse(const Declared& declared, const Arguments& arguments) {
    const weft_event& event = *declared.event;
    if (arguments.keyword_count() == 0)
        throw py::type_error{py::str{"the event {!r} takes {} values, not {}"}.format(event.name, event.field_count,
                                                                                      arguments.in_order.size())};
    throw py::type_error{py::str{"the event {!r} takes {}, each once"}.format(
        event.name, py::str{", "}.attr("join")(declared.field_names))};
}

bool record(const Target& target, const Declared& declared, const Arguments& arguments, const std::uint64_t* ns) {
    weft_event& event = *declared.event;
    if (arguments.in_order.size() + arguments.keyword_count() != event.field_count) refuse(declared, arguments);
    const bool is_enabled = weft_is_enabled(&event);
    std::array<weft_value, 16> few;
    std::vector<weft_value> many(event.field_count > few.size() ? event.field_count : 0);
    weft_value* values = many.empty() ? few.data() : many.data();
    Converter converter;
    for (std::size_t i = 0; i < event.field_count; ++i) {
        PyObject* value = arguments.value_for(declared, i);
        if (value == nullptr) refuse(declared, arguments);
        try {
            if (is_enabled) values[i] = converter.convert(event.fields[i].type, value);
        } catch (const std::exception&) {
            blame(event, event.fields[i]);
        }
    }
    if (!is_enabled) return false;
    weft_stream* stream =
        target.stream.handle() != nullptr ? target.stream.handle() : weft_thread_stream(target.trace.handle());
    return weft_record_values(stream, &event, values, event.field_count, ns);
}

template <bool TakesTime>
PyObject* record_method(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
    constexpr std::size_t first_value = TakesTime ? 2 : 1;
    static PyObject* const declared_name = PyUnicode_InternFromString("_declared");
    try {
        if (std::cmp_less(count, first_value)) throw py::type_error{"the event is missing"};
        std::uint64_t ns = 0;
        if constexpr (TakesTime) {
            ns = PyLong_AsUnsignedLongLong(checked(call_python(PyNumber_Index, given[0])).ptr());
            if (PyErr_Occurred() != nullptr) {
                PyErr_Clear();
                throw py::type_error{"the time must be from 0 to 2**64 - 1"};
            }
        }
        const py::object declared = checked(call_python(PyObject_GetAttr, given[first_value - 1], declared_name));
        const auto target = py::reinterpret_borrow<py::object>(reinterpret_cast<RecorderObject*>(self)->target);
        const Arguments arguments{{given + first_value, given + count}, keywords};
        return py::bool_{record(*from_handle<Target>(target), *from_handle<Declared>(declared), arguments,
                                TakesTime ? &ns : nullptr)}
            .release()
            .ptr();
    } catch (const std::exception&) {
        raise_current_exception();
        return nullptr;
    }
}

void destroy_recorder(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    Py_XDECREF(reinterpret_cast<RecorderObject*>(self)->target);
    type->tp_free(self);
    Py_DECREF(type);
}

py::object make_recorder_type() {
    const auto method = [](auto* function) {
        return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
    };
    static PyMethodDef methods[] = {
        {"record", method(record_method<false>), METH_FASTCALL | METH_KEYWORDS,
         "record($self, event, /, *values, **named)\n--\n\n"
         "Records an event now, with a value for each field, in order or by name. Returns whether it was written.\n\n"
         "A value that does not suit its field raises TypeError or OverflowError. A full disk raises nothing."},
        {"_record_at", method(record_method<true>), METH_FASTCALL | METH_KEYWORDS,
         "_record_at($self, ns, event, /, *values, **named)\n--\n\n"
         "Like record(), at a time from the Unix epoch. One before that of the stream's last event is refused."},
        {}};
    static PyMemberDef members[] = {{"_target", T_OBJECT_EX, offsetof(RecorderObject, target)}, {}};
    PyType_Slot slots[] = {{Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {Py_tp_dealloc, reinterpret_cast<void*>(destroy_recorder)},
                           {}};
    PyType_Spec description{"weft._native.Recorder", sizeof(RecorderObject), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return checked(PyType_FromSpec(&description));
}

py::object declare(py::handle name, py::handle payload, std::uint8_t level) {
    Describer describer;
    const weft_type type = describer.describe(payload);
    const weft_event description{describer.keep(name), type.members, type.length, level, 0, 0};
    py::tuple names{type.length};
    for (std::size_t i = 0; i < type.length; ++i) names[i] = checked(PyUnicode_InternFromString(type.members[i].name));
    return handle_to(std::make_shared<Declared>(Declared{detail::call_or_throw(weft_declare, &description), names}));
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
    module.attr("Recorder") = make_recorder_type();
    module.def("flush", [](py::handle target) { from_handle<Target>(target)->trace.flush(); });
    module.def("folder",
               [](py::handle target) { return py::bytes{from_handle<Target>(target)->trace.folder().string()}; });
}

}  // namespace weft::python
