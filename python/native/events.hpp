// weft.Event and the iterator that makes them. They use Python's C interface directly: through pybind11, making an
// object would cost more than all the rest.
#pragma once

#include "pass.hpp"

namespace weft::python {

// What the events of one pass share. It needs the GIL, also to be destroyed.
class EventMaker;

std::shared_ptr<EventMaker> make_event_maker(std::shared_ptr<OpenTraces> traces, bool labels);
// It holds a copy of the event's bytes, and decodes a field when that is asked for.
py::object make_event(const std::shared_ptr<EventMaker>& maker, const EventView& event);

}  // namespace weft::python
