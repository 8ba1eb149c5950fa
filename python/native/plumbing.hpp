// What all parts of the module need to hand things to Python.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>
#include <weft/schema.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>

#include "output/lines/quote.hpp"

namespace weft::python {

namespace py = pybind11;

void define_events(py::module_& module);
void define_following(py::module_& module);
void define_tables(py::module_& module);
void define_descriptions(py::module_& module);
void define_writer(py::module_& module);

// Makes Python's error of the exception that is being handled.
void raise_current_exception();

// For a function of Python's C interface that can run Python code or wait for the GIL. As Python exits, it ends a
// daemon thread in there by unwinding it, which would run our destructors without the GIL. So the thread stays where it
// is.
template <typename Function, typename... Arguments>
auto call_python(Function function, Arguments... arguments) {
    try {
        return function(arguments...);
    } catch (...) {
        for (;;) pause();
    }
}

// For any thread, whether or not it has the GIL.
class HeldGil {
public:
    HeldGil() : state_(call_python(PyGILState_Ensure)) {}
    HeldGil(const HeldGil&) = delete;
    HeldGil& operator=(const HeldGil&) = delete;
    ~HeldGil() { PyGILState_Release(state_); }

private:
    PyGILState_STATE state_;
};

// Takes the new reference that a function of Python's C interface has returned, or throws its error.
inline py::object checked(PyObject* result) {
    if (result == nullptr) throw py::error_already_set{};
    return py::reinterpret_steal<py::object>(result);
}

inline py::object text_of(std::string_view bytes) {
    std::string scratch;
    const std::string_view text = output::valid_text(bytes, scratch);
    return checked(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
}

inline py::object integer_of(Int128 value) {
    if (value == static_cast<std::int64_t>(value)) [[likely]]
        return checked(PyLong_FromLongLong(static_cast<std::int64_t>(value)));
    return (integer_of(value >> 64) << py::int_{64}) | py::int_{static_cast<std::uint64_t>(value)};
}

// Native objects reach Python as capsules, which unlike instances of a class cannot be made half-built from there.
template <typename T>
py::object handle_to(std::shared_ptr<T> object) {
    const auto destroy = [](PyObject* capsule) {
        delete static_cast<std::shared_ptr<T>*>(PyCapsule_GetPointer(capsule, typeid(T).name()));
    };
    return checked(PyCapsule_New(new std::shared_ptr<T>{std::move(object)}, typeid(T).name(), destroy));
}

template <typename T>
const std::shared_ptr<T>& from_handle(py::handle capsule) {
    const void* pointer = PyCapsule_GetPointer(capsule.ptr(), typeid(T).name());
    if (pointer == nullptr) throw py::error_already_set{};
    return *static_cast<const std::shared_ptr<T>*>(pointer);
}

}  // namespace weft::python
