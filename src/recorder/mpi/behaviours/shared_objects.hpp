// What windows and files have in common: all members of a communicator make, synchronise and free one together.
// An `Object` has `members`, a `registry` and `announce()`. See point_to_point.hpp.
#pragma once

#include "../handles/registry.hpp"
#include "collectives.hpp"

namespace weft::mpi {

// The last argument gets the handle.
template <class Object, std::size_t Parent>
struct Create {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        Communicator* parent = find_communicator(argument<Parent>(all...));
        if (parent == nullptr) return call.returned(next(all...));
        const std::uint64_t sequence = meet_all(call, *parent);
        const int result = call.returned(next(all...));
        if (result != MPI_SUCCESS) return result;
        auto made = std::make_unique<Object>();
        made->members = same_members(*parent, sequence);
        made->announce(parent->id, all...);
        Object::registry.put(*argument_from_end<0>(all...), std::move(made));
        return result;
    }
};

template <class Object, std::size_t Handle>
struct Synchronise {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        if (Object* object = Object::registry.find(argument<Handle>(all...))) meet_all(call, object->members);
        return call.returned(next(all...));
    }
};

// As soon as MPI has freed it, it may give the handle to another thread. So it leaves the registry first.
template <class Object>
struct Destroy {
    static int run(Name name, auto next, auto* handle) {
        Call call{name};
        std::unique_ptr<Object> object = handle != nullptr ? Object::registry.take(*handle) : nullptr;
        if (!object) return call.returned(next(handle));
        meet_all(call, object->members);
        const auto before = *handle;
        const int result = call.returned(next(handle));
        if (result != MPI_SUCCESS && *handle == before) Object::registry.put(before, std::move(object));
        return result;
    }
};

}  // namespace weft::mpi
