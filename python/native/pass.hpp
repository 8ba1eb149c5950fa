// Open traces, and passes over them that share the interpreter with other threads and with Ctrl-C.
#pragma once

#include <weft/reader.hpp>

#include <chrono>
#include <mutex>
#include <vector>

#include "analysis/open_traces.hpp"
#include "plumbing.hpp"
#include "reader/select/selection_text.hpp"

namespace weft::python {

// Native work, which lets go of the GIL and looks for signals as it reads.
class Work {
public:
    // For as long as this lasts, the GIL may be released.
    class Scope {
    public:
        // Brief work lets go of the GIL only now and then, since getting it back can take milliseconds.
        Scope(Work& work, bool is_brief);
        ~Scope();
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        Work& work_;
    };

    // Throws what a signal's handler raises.
    void on_read();

private:
    void release_gil();

    PyThreadState* released_ = nullptr;
    std::chrono::steady_clock::time_point next_look_;
};

// What a weft.Trace holds. Any thread may use it.
class OpenTraces {
public:
    OpenTraces(const std::vector<std::filesystem::path>& folders, analysis::OpenOptions options);
    // Of one round of traces that grow.
    explicit OpenTraces(const Reader& round) : opened_{round.clone()} {}

    // It is never advanced.
    const Reader& reader() const { return opened_.reader; }
    const std::vector<std::string>& clock_report() const { return opened_.clock_report; }

    std::vector<Problem> problems();
    // Returns whether there is one to announce.
    bool add_problems(std::span<const Problem> found);
    // Issues a warning for each problem that has had none. It needs the GIL.
    void announce_problems();

private:
    analysis::OpenedTraces opened_;
    std::mutex mutex_;
    std::vector<Problem> problems_;
    std::size_t announced_ = 0;
};

// These need the GIL.
void warn_of(const Problem& problem);
// Without the names of events, and the tie-breaks that are functions. `selection` is a weft._selection.Request.
reader::SelectionText selection_text(py::handle selection);

// One reading of the selected events.
class Pass {
public:
    // It needs the GIL. `selection` is a weft._selection.Request.
    Pass(std::shared_ptr<OpenTraces> traces, py::handle selection);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() = default;

    const std::shared_ptr<OpenTraces>& traces() const { return traces_; }

    // Calls `step(reader)`, which must not use Python's objects. The caller need not have the GIL. After a step has
    // thrown, so do all others: the reader has lost its place, and an early end would pass for the whole.
    template <typename Step>
    auto run(const Step& step, bool is_brief = false) {
        if (!is_ready_) [[unlikely]]
            throw std::runtime_error{"this reading has failed or been interrupted, or is in use by another caller"};
        is_ready_ = false;
        auto result = [&] {
            const Work::Scope scope{work_, is_brief};
            return step(reader_);
        }();
        is_ready_ = true;
        return result;
    }

    // Adds what this pass has found to the problems of its traces. Returns whether there is one to announce.
    bool share_problems(bool is_at_end) {
        const std::span<const Problem> found = reader_.problems();
        const bool has_more = std::exchange(shared_problems_, found.size()) != found.size();
        return (has_more || is_at_end) && traces_->add_problems(found);
    }
    // The same, and the warnings. It needs the GIL.
    void announce_problems(bool is_at_end) {
        if (share_problems(is_at_end)) traces_->announce_problems();
    }

private:
    std::shared_ptr<OpenTraces> traces_;
    Work work_;
    Reader reader_;
    bool is_ready_ = true;
    std::size_t shared_problems_ = 0;
};

}  // namespace weft::python
