#include "pass.hpp"

#include <pybind11/stl.h>
#include <unistd.h>

#include <algorithm>

#include "events.hpp"
#include "reader/pass.hpp"
#include "reader/select/selection_text.hpp"

namespace weft::python {
namespace {

using namespace std::chrono_literals;

analysis::OpenedTraces open_reader(const std::vector<std::filesystem::path>& folders, analysis::OpenOptions options) {
    Work work;
    const Work::Scope scope{work, false};
    options.on_read = [&](std::size_t) { work.on_read(); };
    return analysis::open_traces(folders, options);
}

// Any thread may call it or destroy it.
TieBreak tie_break_by(py::handle key, const std::shared_ptr<OpenTraces>& traces, bool labels) {
    struct Key {
        py::object function;
        std::shared_ptr<EventMaker> maker;
    };
    const auto destroy = [](const Key* held) {
        if (Py_IsInitialized() == 0) return;
        const HeldGil gil;
        delete held;
    };
    const std::shared_ptr<Key> held{new Key{py::reinterpret_borrow<py::object>(key), make_event_maker(traces, labels)},
                                    destroy};
    return TieBreak::comparator([held](const EventView& a, const EventView& b) {
        const HeldGil gil;
        const auto key_of = [&](const EventView& event) {
            return checked(
                call_python(PyObject_CallOneArg, held->function.ptr(), make_event(held->maker, event).ptr()));
        };
        const py::object first = key_of(a), second = key_of(b);
        const int is_less = call_python(PyObject_RichCompareBool, first.ptr(), second.ptr(), Py_LT);
        if (is_less < 0) throw py::error_already_set{};
        return is_less != 0;
    });
}

}  // namespace

Work::Scope::Scope(Work& work, bool is_brief) : work_(work) {
    if (!is_brief) work_.release_gil();
}

Work::Scope::~Scope() {
    if (work_.released_ != nullptr) call_python(PyEval_RestoreThread, std::exchange(work_.released_, nullptr));
}

void Work::release_gil() {
    if (released_ == nullptr && PyGILState_Check() != 0) released_ = PyEval_SaveThread();
}

void Work::on_read() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_look_) return;
    next_look_ = now + 25ms;
    release_gil();
    if (gettid() != getpid()) return;  // only the main thread handles signals
    const HeldGil gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
}

OpenTraces::OpenTraces(const std::vector<std::filesystem::path>& folders, analysis::OpenOptions options)
    : opened_(open_reader(folders, std::move(options))),
      problems_(reader().problems().begin(), reader().problems().end()) {}

std::vector<Problem> OpenTraces::problems() {
    const std::lock_guard lock{mutex_};
    return problems_;
}

bool OpenTraces::add_problems(std::span<const Problem> found) {
    const auto identity = [](const Problem& problem) { return std::tie(problem.byte, problem.file, problem.message); };
    const std::lock_guard lock{mutex_};
    for (const Problem& problem : found) {
        const auto known = std::ranges::find(problems_, identity(problem), identity);
        if (known == problems_.end()) {
            problems_.push_back(problem);
        } else {
            known->repeats = std::max(known->repeats, problem.repeats);
        }
    }
    return announced_ < problems_.size();
}

void OpenTraces::announce_problems() {
    for (;;) {
        std::unique_lock lock{mutex_};
        if (announced_ == problems_.size()) return;
        const Problem problem = problems_[announced_++];
        lock.unlock();
        warn_of(problem);
    }
}

void warn_of(const Problem& problem) {
    const py::object warn = py::module_::import("weft._problems").attr("warn");
    const py::tuple arguments = py::make_tuple(text_of(to_string(problem)), is_error(problem));
    checked(call_python(PyObject_CallObject, warn.ptr(), arguments.ptr()));
}

reader::SelectionText selection_text(py::handle selection) {
    using Texts = std::vector<std::string>;
    const auto [index, count] = selection.attr("part").cast<std::pair<std::uint32_t, std::uint32_t>>();
    reader::SelectionText text{.begin = selection.attr("begin").cast<std::string>(),
                               .end = selection.attr("end").cast<std::string>(),
                               .stream_intersection = selection.attr("stream_intersection").cast<bool>(),
                               .streams = selection.attr("streams").cast<Texts>(),
                               .conditions = selection.attr("conditions").cast<Texts>(),
                               .part = {index, count}};
    for (const py::handle rule : py::tuple{selection.attr("tie_breaks")}) {
        if (py::isinstance<py::str>(rule)) text.tie_breaks.push_back(rule.cast<std::string>());
    }
    return text;
}

Pass::Pass(std::shared_ptr<OpenTraces> traces, py::handle selection)
    : traces_(std::move(traces)), reader_(traces_->reader().clone()) {
    const reader::SelectionText text = selection_text(selection);
    std::vector<std::pair<std::size_t, TieBreak>> keys;  // each with its place among all the rules
    const py::tuple rules{selection.attr("tie_breaks")};
    for (std::size_t place = 0; place < rules.size(); ++place) {
        if (!py::isinstance<py::str>(rules[place]))
            keys.emplace_back(place, tie_break_by(rules[place], traces_, selection.attr("labels").cast<bool>()));
    }
    const auto names = selection.attr("names").cast<std::vector<std::string>>();

    pass_of(reader_).on_read([this](std::size_t /*bytes*/) { work_.on_read(); });
    run([&](Reader& reader) {
        const reader::TypedSelection typed{text};
        Selection resolved = typed.resolve(reader);
        resolved.events = names;
        for (const auto& [place, key] : keys)
            resolved.tie_breaks.insert(resolved.tie_breaks.begin() + static_cast<std::ptrdiff_t>(place), key);
        reader::TypedSelection::apply(resolved, reader);
        return true;
    });
}

}  // namespace weft::python
