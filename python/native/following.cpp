// Traces that are being written. weft.follow() does the waiting, so that Ctrl-C works as everywhere in Python.
#include <pybind11/stl.h>

#include "events.hpp"
#include "reader/follow/follower.hpp"

namespace weft::python {
namespace {

class Following {
public:
    Following(const std::vector<std::filesystem::path>& given, reader::Rounds::Options options, bool labels)
        : labels_(labels) {
        const Work::Scope scope{work_, false};
        follower_.emplace(std::make_unique<Follower::Impl>(given, std::move(options)));
    }

    // Those that are due now, up to a batch. None after the last.
    py::object next_events() {
        constexpr std::size_t batch = 256;
        py::list events;
        while (events.size() < batch) {
            const EventView* view = nullptr;
            {
                const Work::Scope scope{work_, !events.empty()};
                view = follower_->next(std::chrono::milliseconds{0});
            }
            if (view == nullptr) break;
            if (std::exchange(round_, follower_->impl().round_count) != follower_->impl().round_count)
                maker_ = make_event_maker(std::make_shared<OpenTraces>(*follower_->impl().round), labels_);
            events.append(make_event(maker_, *view));
        }
        while (announced_ < follower_->problems().size()) warn_of(follower_->problems()[announced_++]);
        return events.empty() && follower_->has_ended() ? py::object{py::none{}} : events;
    }

    void finish() { follower_->finish(); }

private:
    Work work_;
    std::optional<Follower> follower_;
    std::shared_ptr<EventMaker> maker_;  // of that round
    std::uint64_t round_ = 0;
    std::size_t announced_ = 0;
    bool labels_;
};

}  // namespace

void define_following(py::module_& module) {
    module.def("follow", [](const std::vector<std::string>& paths, py::handle selection, double delay_s) {
        reader::SelectionText text = selection_text(selection);
        text.is_growing = true;
        const auto select = [typed = reader::TypedSelection{text},
                             names = selection.attr("names").cast<std::vector<std::string>>()](const Reader& first) {
            Selection resolved = typed.resolve(first);
            resolved.events = names;
            return resolved;
        };
        const std::chrono::duration<double> delay{delay_s};
        return handle_to(std::make_shared<Following>(
            std::vector<std::filesystem::path>{paths.begin(), paths.end()},
            reader::Rounds::Options{{}, select, std::chrono::duration_cast<reader::Rounds::Clock::duration>(delay)},
            selection.attr("labels").cast<bool>()));
    });
    module.def("next_events", [](py::handle following) { return from_handle<Following>(following)->next_events(); });
    module.def("finish_following", [](py::handle following) { from_handle<Following>(following)->finish(); });
}

}  // namespace weft::python
