// The behaviours of one-sided calls. See point_to_point.hpp.
#pragma once

#include "shared_objects.hpp"

namespace weft::mpi {

struct Window {
    void announce(CommunicatorId parent, auto... /*all*/) const { lasting::window(members.id, parent); }

    void record_epoch(Call& call, const std::vector<int>& peers, EpochStep step) const {
        for (const int peer : peers) call.epoch(members.id, peer, step);
    }
    std::vector<int>& peers_of(EpochStep step) {
        return step == EpochStep::post || step == EpochStep::wait ? origins : targets;
    }

    Communicator members;
    std::vector<int> origins, targets;  // the world ranks of the open epochs of MPI_Win_post and MPI_Win_start

    static Registry<MPI_Win, Window>& registry;
};
// Never destroyed: a program may call MPI from a destructor of its own.
inline Registry<MPI_Win, Window>& Window::registry = *new Registry<MPI_Win, Window>;

template <std::size_t Type>
struct OneElement {
    static std::uint64_t of_rank(int /*rank*/, auto... all) { return bytes_of(1, argument<Type>(all...)); }
};

// `Data` is that of the target, since some operations ignore the origin's.
template <WindowOperation What, std::size_t Target, class Data, std::size_t Handle>
struct Access {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        const Window* window = Window::registry.find(argument<Handle>(all...));
        const int peer = window != nullptr ? window->members.peers->world_rank(argument<Target>(all...)) : -1;
        if (peer >= 0) call.access(window->members.id, peer, What, Data::of_rank(0, all...));
        return call.returned(next(all...));
    }
};

template <EpochStep Step>
struct OpenEpoch {
    static int run(Name name, auto next, MPI_Group group, int assertions, MPI_Win handle) {
        Call call{name};
        Window* window = Window::registry.find(handle);
        if (window == nullptr) return call.returned(next(group, assertions, handle));
        std::vector<int> peers = world_ranks_of(group);
        window->record_epoch(call, peers, Step);
        const int result = call.returned(next(group, assertions, handle));
        if (result == MPI_SUCCESS) window->peers_of(Step) = std::move(peers);
        return result;
    }
};

template <EpochStep Step>
struct CloseEpoch {
    static int run(Name name, auto next, MPI_Win handle) {
        Call call{name};
        if (Window* window = Window::registry.find(handle))
            window->record_epoch(call, std::exchange(window->peers_of(Step), {}), Step);
        return call.returned(next(handle));
    }
};

struct TestEpoch {
    static int run(Name name, auto next, MPI_Win handle, int* flag) {
        Poll call{name};
        const int result = next(handle, flag);
        call.ended(result != MPI_SUCCESS || *flag != 0, [&] {
            if (Window* window = result == MPI_SUCCESS ? Window::registry.find(handle) : nullptr)
                window->record_epoch(call, std::exchange(window->origins, {}), EpochStep::wait);
        });
        return result;
    }
};

inline void record_passive_step(Call& call, MPI_Win handle, int target, EpochStep step) {
    const Window* window = Window::registry.find(handle);
    const int peer = window != nullptr ? window->members.peers->world_rank(target) : -1;
    if (peer >= 0) call.epoch(window->members.id, peer, step);
}

struct Lock {
    static int run(Name name, auto next, int kind, int target, int assertions, MPI_Win handle) {
        Call call{name};
        record_passive_step(call, handle, target,
                            kind == MPI_LOCK_EXCLUSIVE ? EpochStep::lock_exclusive : EpochStep::lock_shared);
        return call.returned(next(kind, target, assertions, handle));
    }
};

template <EpochStep Step>
struct AtTarget {
    static int run(Name name, auto next, int target, MPI_Win handle) {
        Call call{name};
        record_passive_step(call, handle, target, Step);
        return call.returned(next(target, handle));
    }
};

template <EpochStep Step>
struct AtAllTargets {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        if (const Window* window = Window::registry.find(argument_from_end<0>(all...)))
            call.epoch(window->members.id, any, Step);
        return call.returned(next(all...));
    }
};

struct NameWindow {
    static int run(Name name, auto next, MPI_Win handle, const char* text) {
        Call call{name};
        const int result = call.returned(next(handle, text));
        if (const Window* window = result == MPI_SUCCESS ? Window::registry.find(handle) : nullptr)
            lasting::name(window->members.id, text);
        return result;
    }
};

}  // namespace weft::mpi
