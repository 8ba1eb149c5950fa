#include "events.hpp"

#include <new>

#include "output/lines/json_value.hpp"
#include "reader/decode/kept_event.hpp"
#include "values.hpp"

namespace weft::python {

class EventMaker {
public:
    struct Class {
        py::object name;
        std::vector<std::pair<py::object, detail::FoundField>> context;
        std::vector<detail::FoundField> fields;
        py::dict indexes;  // into `fields`, by name
    };

    EventMaker(std::shared_ptr<OpenTraces> traces, bool labels)
        : values(labels),
          packets_(traces->reader().streams().size()),
          classes_(traces->reader().event_class_count()),
          traces_(std::move(traces)) {}

    const Class& class_of(const EventView& event) {
        std::unique_ptr<Class>& known = classes_[event.class_index()];
        if (!known) [[unlikely]] {
            // Making objects can let another thread in, which may be using the class that it has made meanwhile.
            auto made = describe(event);
            if (!known) known = std::move(made);
        }
        return *known;
    }

    py::object value_at(const EventView& event, detail::FoundField field) {
        return values.of(FieldView{event.state().at(field)}, field.in_packet);
    }

    // Null if there is no such field.
    py::object find(const EventView& event, PyObject* name) {
        if (PyUnicode_Check(name) == 0) throw py::type_error{"a field's name is a string"};
        const Class& type = class_of(event);
        if (PyObject* index = PyDict_GetItem(type.indexes.ptr(), name))
            return value_at(event, type.fields[PyLong_AsSize_t(index)]);
        const std::optional<FieldView> field = event.find(std::string{py::reinterpret_borrow<py::str>(name)});
        return field ? values.of(*field, false) : py::object{};
    }

    // One copy serves all the events of a packet.
    const std::shared_ptr<const detail::PacketState>& packet_of(const EventView& event) {
        std::shared_ptr<const detail::PacketState>& kept = packets_[event.stream_index()];
        if (!kept || kept->serial != event.state().packet->serial) kept = reader::copy_of(*event.state().packet);
        return kept;
    }

    Values values;

private:
    static std::unique_ptr<Class> describe(const EventView& event) {
        auto type = std::make_unique<Class>(Class{text_of(event.name())});
        const detail::EventLayout& layout = *event.state().layout;
        const detail::Node* packet_context = event.state().packet->context.node;
        const auto add = [&](const std::string& name, detail::FoundField field) {
            type->indexes[text_of(name)] = type->fields.size();
            type->fields.push_back(field);
        };
        for (const output::NamedField& member : output::context_members(layout, packet_context)) {
            type->context.emplace_back(text_of(member.name), member.field);
            add(member.name, member.field);
        }
        // An inner scope hides an outer one's name.
        for (const detail::Node* root : {layout.common_context, layout.specific_context, layout.payload}) {
            for (std::size_t i = 0; root != nullptr && i < root->count; ++i)
                add(*root->children[i].name, {&root->children[i]});
        }
        return type;
    }

    std::vector<std::shared_ptr<const detail::PacketState>> packets_;  // by stream
    std::vector<std::unique_ptr<Class>> classes_;
    std::shared_ptr<OpenTraces> traces_;
};

namespace {

struct Event {
    std::shared_ptr<EventMaker> maker;
    std::shared_ptr<const detail::PacketState> packet;
    EventView view;
};

struct Events {
    Events(const std::shared_ptr<OpenTraces>& traces, py::handle selection)
        : pass(traces, selection), maker(make_event_maker(traces, selection.attr("labels").cast<bool>())) {}

    Pass pass;
    std::shared_ptr<EventMaker> maker;
};

// A Python object that holds a T, and after that any number of words.
template <typename T>
struct Object {
    PyVarObject head;
    T held;

    static inline PyTypeObject* type = nullptr;

    static T& of(PyObject* self) { return reinterpret_cast<Object*>(self)->held; }

    // `construct(room)` returns the T, and must not throw.
    template <typename Construct>
    static py::object make(std::size_t words, const Construct& construct) {
        Object* self = PyObject_NewVar(Object, type, static_cast<Py_ssize_t>(words));
        if (self != nullptr) new (&self->held) T{construct(reinterpret_cast<std::uint64_t*>(self + 1))};
        return checked(reinterpret_cast<PyObject*>(self));
    }

    static void destroy(PyObject* self) {
        of(self).~T();
        PyObject_Free(self);
        Py_DECREF(type);
    }

    static py::object define(const char* name, std::vector<PyType_Slot> slots) {
        slots.insert(slots.end(), {{Py_tp_dealloc, reinterpret_cast<void*>(destroy)}, {}});
        PyType_Spec spec{name, sizeof(Object), sizeof(std::uint64_t),
                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
                         slots.data()};
        py::object defined = checked(PyType_FromSpec(&spec));
        type = reinterpret_cast<PyTypeObject*>(defined.inc_ref().ptr());
        return defined;
    }
};

// As Python calls a method: null stands for an error.
template <typename Method>
PyObject* attempt(const Method& method) {
    try {
        return py::object{method()}.release().ptr();
    } catch (const std::exception&) {
        raise_current_exception();
        return nullptr;
    }
}

template <py::object (*read)(const Event&)>
PyObject* getter(PyObject* self, void* /*closure*/) {
    return attempt([self] { return read(Object<Event>::of(self)); });
}

py::object ns(const Event& event) {
    const std::optional<Int128> time = event.view.wide_ns();
    return time ? integer_of(*time) : py::none{};
}
py::object name(const Event& event) { return event.maker->class_of(event.view).name; }
py::object stream(const Event& event) { return py::int_{event.view.stream().id}; }
py::object file(const Event& event) { return text_of(event.view.file()); }
py::object fields(const Event& event) { return event.maker->values.of(event.view.payload(), false); }

py::object context(const Event& event) {
    py::dict members;
    for (const auto& [key, field] : event.maker->class_of(event.view).context)
        members[key] = event.maker->value_at(event.view, field);
    return members;
}

PyObject* item(PyObject* self, PyObject* key) {
    return attempt([&] {
        const Event& event = Object<Event>::of(self);
        if (py::object value = event.maker->find(event.view, key)) return value;
        const py::str message{"the event {!r} has no field {!r}; it has {}"};
        throw py::key_error{
            message.format(name(event), py::handle{key}, py::list{event.maker->class_of(event.view).indexes})};
    });
}

PyObject* get(PyObject* self, PyObject* arguments) {
    PyObject *key = nullptr, *otherwise = Py_None;
    if (PyArg_UnpackTuple(arguments, "get", 1, 2, &key, &otherwise) == 0) return nullptr;
    return attempt([&] {
        const Event& event = Object<Event>::of(self);
        const py::object value = event.maker->find(event.view, key);
        return value ? value : py::reinterpret_borrow<py::object>(otherwise);
    });
}

int contains(PyObject* self, PyObject* key) {
    const Event& event = Object<Event>::of(self);
    const auto found =
        py::reinterpret_steal<py::object>(attempt([&] { return py::bool_{bool{event.maker->find(event.view, key)}}; }));
    return found ? PyObject_IsTrue(found.ptr()) : -1;
}

PyObject* show(PyObject* self) {
    return attempt([&event = Object<Event>::of(self)] {
        return py::str{"<Event {!r} ns={} stream={} context={} fields={}>"}.format(
            name(event), ns(event), stream(event), context(event), fields(event));
    });
}

// Null without an error is the end.
PyObject* next_event(PyObject* self) {
    return attempt([&events = *Object<std::unique_ptr<Events>>::of(self)] {
        const EventView* view = events.pass.run([](Reader& reader) { return reader.next(); }, true);
        py::object event = view != nullptr ? make_event(events.maker, *view) : py::object{};
        events.pass.announce_problems(view == nullptr);
        return event;
    });
}

template <typename Pointee>
PyType_Slot slot(int number, Pointee* pointer) {
    return {number, reinterpret_cast<void*>(pointer)};
}

PyGetSetDef event_attributes[] = {
    {"ns", getter<ns>, nullptr, "Nanoseconds from the clock's origin, rounded down; None without a clock."},
    {"name", getter<name>, nullptr, "The name of the event's class."},
    {"stream", getter<stream>, nullptr, "The stream's id."},
    {"file", getter<file>, nullptr, "The stream file, relative to the folder that was opened."},
    {"context", getter<context>, nullptr, "A new dict of the packet's context and the event's contexts."},
    {"fields", getter<fields>, nullptr, "A new dict of the payload."},
    {}};

PyMethodDef event_methods[] = {
    {"get", get, METH_VARARGS, "get($self, name, default=None, /)\n--\n\nLike event[name], with a default."}, {}};

char event_help[] =
    "One event, which stays valid for as long as it is kept.\n\n"
    "event[name] looks in the payload, then in the contexts from the innermost out. Dots lead into structures.";

}  // namespace

std::shared_ptr<EventMaker> make_event_maker(std::shared_ptr<OpenTraces> traces, bool labels) {
    return std::make_shared<EventMaker>(std::move(traces), labels);
}

py::object make_event(const std::shared_ptr<EventMaker>& maker, const EventView& event) {
    const auto& packet = maker->packet_of(event);
    return Object<Event>::make(reader::words_to_copy(event), [&](std::uint64_t* room) {
        return Event{maker, packet, reader::copy_of(event, packet.get(), room)};
    });
}

void define_events(py::module_& module) {
    using Iterator = Object<std::unique_ptr<Events>>;
    module.attr("Event") =
        Object<Event>::define("weft.Event", {slot(Py_tp_doc, event_help), slot(Py_tp_getset, event_attributes),
                                             slot(Py_tp_methods, event_methods), slot(Py_mp_subscript, item),
                                             slot(Py_sq_contains, contains), slot(Py_tp_repr, show)});
    Iterator::define("weft.Events", {slot(Py_tp_iter, PyObject_SelfIter), slot(Py_tp_iternext, next_event)});
    module.def("events", [](py::handle traces, py::handle selection) {
        auto events = std::make_unique<Events>(from_handle<OpenTraces>(traces), selection);
        events->pass.announce_problems(false);
        return Iterator::make(0, [&](std::uint64_t* /*room*/) { return std::move(events); });
    });
}

}  // namespace weft::python
