// Tables, spans and statistics.
#include <pybind11/stl.h>

#include "analysis/model/span_queue.hpp"
#include "inspect/stats.hpp"
#include "output/tables/batch_sources.hpp"
#include "pass.hpp"

namespace weft::python {
namespace {

using output::BatchSource;
using Texts = std::vector<std::string>;

std::vector<analysis::Pair> parse_pairs(const Texts& texts) {
    std::vector<analysis::Pair> pairs;
    for (const std::string& text : texts) pairs.push_back(analysis::parse_pair(text));
    return pairs;
}

// A consumer calls it from any thread, and may be holding the GIL on another one while it waits.
class PassSource final : public BatchSource {
public:
    template <typename Make>
    PassSource(py::handle traces, py::handle selection, const Make& make)
        : pass_(from_handle<OpenTraces>(traces), selection), source_(pass_.run(make)) {
        pass_.announce_problems(false);
    }

    ArrowSchema schema() override { return source_->schema(); }

    std::optional<ArrowArray> next() override {
        try {
            std::optional<ArrowArray> batch = pass_.run([this](Reader& /*reader*/) { return source_->next(); });
            try {
                if (pass_.share_problems(!batch)) announce();
            } catch (const std::exception&) {
                if (batch) batch->release(&*batch);
                throw;
            }
            return batch;
        } catch (py::error_already_set& error) {
            // The interface passes only a message on, so Ctrl-C is raised again once the consumer has returned.
            const HeldGil gil;
            if (!error.matches(PyExc_KeyboardInterrupt)) throw;
            PyErr_SetInterrupt();
            throw std::runtime_error{"interrupted"};
        }
    }

private:
    void announce() const {
        if (PyGILState_GetThisThreadState() != nullptr) {
            const HeldGil gil;
            return pass_.traces()->announce_problems();
        }
        // This is a thread of the consumer's own, so the main one is asked to do it.
        using Held = std::shared_ptr<OpenTraces>;
        const auto announce_there = [](void* held) {
            try {
                (*std::unique_ptr<Held>{static_cast<Held*>(held)})->announce_problems();
                return 0;
            } catch (const std::exception&) {
                raise_current_exception();
                return -1;
            }
        };
        auto* held = new Held{pass_.traces()};
        if (Py_AddPendingCall(announce_there, held) != 0) delete held;
    }

    Pass pass_;
    std::unique_ptr<BatchSource> source_;
};

// As Arrow's PyCapsule interface has it: a consumer that takes the structure clears its `release`.
template <typename Structure>
py::object arrow_capsule(const Structure& structure, const char* name) {
    const auto destroy = [](PyObject* capsule) {
        const std::unique_ptr<Structure> held{
            static_cast<Structure*>(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)))};
        if (held->release != nullptr) held->release(held.get());
    };
    return checked(PyCapsule_New(new Structure{structure}, name, destroy));
}

py::object export_table(std::unique_ptr<BatchSource> source, bool schema_only) {
    return schema_only ? arrow_capsule(source->schema(), "arrow_schema")
                       : arrow_capsule(output::arrow_stream(std::move(source)), "arrow_array_stream");
}

py::object event_table(py::handle traces, py::handle selection, const std::optional<std::string>& name,
                       bool schema_only) {
    const bool labels = selection.attr("labels").cast<bool>();
    const auto make = [&](Reader& reader) {
        return name ? output::make_event_table(reader, *name, labels) : output::make_mixed_table(reader, labels);
    };
    return export_table(std::make_unique<PassSource>(traces, selection, make), schema_only);
}

py::object span_table(py::handle traces, py::handle selection, const Texts& pairs, bool schema_only) {
    const auto make = [&](Reader& reader) { return output::make_span_table(reader, parse_pairs(pairs)); };
    return export_table(std::make_unique<PassSource>(traces, selection, make), schema_only);
}

class Spans {
public:
    Spans(py::handle traces, py::handle selection, const Texts& pairs)
        : pass_(from_handle<OpenTraces>(traces), selection), queue_(pass_.run([&](Reader& reader) {
              return std::make_unique<analysis::SpanQueue>(reader, parse_pairs(pairs));
          })) {}

    // The members of a weft.Span, or None at the end.
    py::object next() {
        const std::optional<analysis::Span> span =
            pass_.run([this](Reader& /*reader*/) { return queue_->next(); }, true);
        py::object members = py::none{};
        if (span) {
            const analysis::SpanName& name = queue_->name_of(*span);
            const analysis::Track& track = queue_->track_of(*span);
            members = py::make_tuple(text_of(name.text), text_of(to_string(name.kind)), text_of(track.name),
                                     text_of(track.owner), integer_of(span->begin_ns), span->duration_ns(),
                                     span->exclusive_ns(), span->depth,
                                     span->ending == analysis::Span::Ending::complete, span->id, span->parent);
        }
        pass_.announce_problems(!span);
        return members;
    }

private:
    Pass pass_;
    std::unique_ptr<analysis::SpanQueue> queue_;
};

std::string stats_json(py::handle traces, py::handle selection, const Texts& pairs,
                       const std::optional<std::string>& critical_thread) {
    Pass pass{from_handle<OpenTraces>(traces), selection};
    std::string json = pass.run([&](Reader& reader) {
        std::optional<analysis::WakeupChain> chain;
        if (critical_thread) chain = analysis::find_wakeup_chain(reader, *critical_thread);
        analysis::Totals totals = analysis::add_up(reader, parse_pairs(pairs));
        totals.chain = std::move(chain);
        return inspect::stats_json(totals);
    });
    pass.announce_problems(true);
    return json;
}

}  // namespace

void define_tables(py::module_& module) {
    module.def("event_table", event_table);
    module.def("span_table", span_table);
    module.def("spans", [](py::handle traces, py::handle selection, const Texts& pairs) {
        return handle_to(std::make_shared<Spans>(traces, selection, pairs));
    });
    module.def("next_span", [](py::handle spans) { return from_handle<Spans>(spans)->next(); });
    module.def("stats_json", stats_json);
}

}  // namespace weft::python
