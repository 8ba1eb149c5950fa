// weft._native. The package's Python files give it its public form, and _native.pyi lists its functions.
#include <pybind11/stl.h>
#include <weft/write_error.hpp>

#include "pass.hpp"

namespace weft::python {
namespace {

// A message may quote a trace's bytes.
void raise_as(PyObject* type, const std::exception& error) { PyErr_SetObject(type, text_of(error.what()).ptr()); }

py::object open_traces(const std::vector<std::string>& folders, std::int64_t clock_offset_ns, bool clocks_share_origin,
                       const std::vector<std::string>& rule_files, bool syncs,
                       const std::vector<std::pair<std::string, std::int64_t>>& offsets_ns) {
    analysis::OpenOptions options{
        {clock_offset_ns, clocks_share_origin}, true, {rule_files.begin(), rule_files.end()}, syncs};
    for (const auto& [folder, ns] : offsets_ns) options.reader.clock_shifts.push_back({folder, ns});
    auto traces = std::make_shared<OpenTraces>(std::vector<std::filesystem::path>{folders.begin(), folders.end()},
                                               std::move(options));
    if (traces->reader().traces().empty()) {
        std::string causes;
        for (const Problem& problem : traces->problems()) causes += (causes.empty() ? "" : "\n") + to_string(problem);
        throw ReadError{causes};
    }
    traces->announce_problems();
    return handle_to(std::move(traces));
}

}  // namespace

void raise_current_exception() {
    try {
        throw;
    } catch (py::error_already_set& error) {
        error.restore();
    } catch (const py::builtin_exception& error) {
        error.set_error();
    } catch (const ReadError& error) {
        raise_as(py::module_::import("weft._problems").attr("ReadError").ptr(), error);
    } catch (const WriteError& error) {
        if (error.code() == std::errc::invalid_argument) return raise_as(PyExc_ValueError, error);
        PyErr_SetObject(PyExc_OSError, py::make_tuple(error.code().value(), text_of(error.what())).ptr());
    } catch (const std::invalid_argument& error) {
        raise_as(PyExc_ValueError, error);
    } catch (const std::out_of_range& error) {
        raise_as(PyExc_KeyError, error);
    } catch (const std::overflow_error& error) {
        raise_as(PyExc_OverflowError, error);
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const std::exception& error) {
        raise_as(PyExc_RuntimeError, error);
    }
}

}  // namespace weft::python

PYBIND11_MODULE(_native, module) {
    using namespace weft::python;
    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const std::exception&) {
            raise_current_exception();
        }
    });
    module.attr("version") = WEFT_VERSION;
    module.def("open_traces", open_traces);
    module.def("clock_report", [](py::handle traces) {
        py::list lines;
        for (const std::string& line : from_handle<OpenTraces>(traces)->clock_report()) lines.append(text_of(line));
        return lines;
    });
    define_events(module);
    define_following(module);
    define_tables(module);
    define_descriptions(module);
    define_writer(module);
}
