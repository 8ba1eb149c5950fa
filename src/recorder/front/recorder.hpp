// Loads the recorder into a process that is to be recorded.
#pragma once

#include "../attachment.hpp"
#include "object.hpp"

namespace weft::mpi {

// Null until it is loaded.
inline constinit std::atomic<const recorder::Recorder*> attached_recorder = nullptr;

// Null if it does not load; the user is then told.
const recorder::Recorder* load_recorder();

// Starts recording a process that no launcher has started, if that is asked for. Not for a launcher.
void record_if_plain_program();

// Due whenever objects have been loaded.
void note_unloads();

// The function that the program would have called without this library.
class NextFunction {
public:
    constexpr explicit NextFunction(const char* name) : name_{name} {}

    // 0 if there is none. Only the first call takes the loader's lock.
    Address get() {
        return address_.load(std::memory_order_relaxed) != 0 ? address_.load(std::memory_order_relaxed) : find();
    }

private:
    Address find();

    const char* name_;
    std::atomic<Address> address_ = 0;
};

}  // namespace weft::mpi
