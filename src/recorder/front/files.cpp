#include "files.hpp"

#include <dirent.h>
#include <weft/export.h>

#include <climits>
#include <cstdio>

#include "recorder.hpp"
#include "system/posix.hpp"

namespace weft::mpi {
namespace {

using recorder::FileCall;
// open() takes its mode as a further argument.
using AnyFunction = Address (*)(Address, ...);

int descriptor_of(Address stream) { return stream != 0 ? pointer_at<FILE*>(stream)->_fileno : -1; }

int descriptor_of_folder(Address folder) { return folder != 0 ? dirfd(pointer_at<DIR*>(folder)) : -1; }

// Inlined, since the recorder finds the callers from the frame that this is in.
[[gnu::always_inline]] inline Address call_on_file(FileCall call, bool opens_stream, auto... arguments) {
    const recorder::Recorder* loaded = attached_recorder.load(std::memory_order_acquire);
    const auto next = pointer_at<AnyFunction>(call.function);
    if (loaded == nullptr || Uninterrupted::is_in_force()) return next(arguments...);
    const recorder::Entry entry;
    call.entry = &entry;
    if (!loaded->begin_file_call(call)) return next(arguments...);
    const Address result = next(arguments...);
    if (call.kind == FileCall::Kind::open)
        call.descriptor = opens_stream ? descriptor_of(result) : static_cast<int>(result);
    loaded->end_file_call(call, static_cast<std::int64_t>(result));
    return result;
}

void forget(Address first, Address last) {
    if (const recorder::Recorder* loaded = attached_recorder)
        loaded->forget_descriptors(static_cast<unsigned>(first), static_cast<unsigned>(last));
}

Address forget_made(Address result, Address pair) {
    if (static_cast<int>(result) < 0) return result;
    if (pair == 0) forget(result, result);
    for (const int made : std::span{pointer_at<const int*>(pair), pair != 0 ? 2U : 0U}) forget(made, made);
    return result;
}

// NOLINTBEGIN(bugprone-reserved-identifier): some of the C library's names start with underscores.
#define WEFT_FILE_CALL(function, ...) constinit NextFunction next_##function{#function};
#define WEFT_COPIES WEFT_FILE_CALL
#define WEFT_FORGETS WEFT_FILE_CALL
#define WEFT_MAKES WEFT_FILE_CALL
#include "files.def"
#undef WEFT_FILE_CALL
constinit NextFunction next_fopen{"fopen"}, next_fopen64{"fopen64"};

// dlsym() must not be called after vfork(), nor in a signal handler.
[[gnu::constructor]] void find_next_file_functions() {
#define WEFT_FILE_CALL(function, ...) next_##function.get();
#include "files.def"
#undef WEFT_FILE_CALL
#undef WEFT_COPIES
#undef WEFT_FORGETS
#undef WEFT_MAKES
}

constinit NextFunction stream_read{"_IO_file_read"}, stream_write{"_IO_file_write"}, stream_close{"_IO_file_close"};

template <NextFunction& Next, FileCall::Kind Kind>
Address call_on_stream(Address stream, Address data, Address size) {
    constexpr const char* name = Kind == FileCall::Kind::read    ? "read"
                                 : Kind == FileCall::Kind::write ? "write"
                                                                 : "close";
    return call_on_file({name, Kind, descriptor_of(stream), Next.get()}, false, stream, data, size);
}

}  // namespace

// Under names of their own in C++, since the C library's headers declare these with other types.
#define WEFT_WRAPPER(function)                                                                    \
    WEFT_API Address wrapper_of_##function(Address a, Address b, Address c, Address d, Address e, \
                                           Address f) __asm__(#function);                         \
    Address wrapper_of_##function(Address a, Address b, Address c, Address d, Address e, Address f)
#define WEFT_FILE_CALL(function, name, kind)                                                                           \
    WEFT_WRAPPER(function) {                                                                                           \
        const int descriptor = FileCall::Kind::kind == FileCall::Kind::open ? -1 : static_cast<int>(a);                \
        return call_on_file({name, FileCall::Kind::kind, descriptor, next_##function.get()}, false, a, b, c, d, e, f); \
    }
#define WEFT_COPIES(function, from, to)                                                                            \
    WEFT_WRAPPER(function) {                                                                                       \
        return call_on_file(                                                                                       \
            {"write", FileCall::Kind::write, static_cast<int>(to), next_##function.get(), static_cast<int>(from)}, \
            false, a, b, c, d, e, f);                                                                              \
    }
#define WEFT_MAKES(function, pair)                                                                  \
    WEFT_WRAPPER(function) {                                                                        \
        return forget_made(pointer_at<AnyFunction>(next_##function.get())(a, b, c, d, e, f), pair); \
    }
#define WEFT_FORGETS(function, first, last)                                      \
    WEFT_WRAPPER(function) {                                                     \
        forget(first, last);                                                     \
        return pointer_at<AnyFunction>(next_##function.get())(a, b, c, d, e, f); \
    }
#include "files.def"

WEFT_WRAPPER(fopen) {
    return call_on_file({"open", FileCall::Kind::open, -1, next_fopen.get()}, true, a, b, c, d, e, f);
}
WEFT_WRAPPER(fopen64) {
    return call_on_file({"open", FileCall::Kind::open, -1, next_fopen64.get()}, true, a, b, c, d, e, f);
}
// NOLINTEND(bugprone-reserved-identifier)

void forget_all_descriptors() { forget(0, UINT_MAX); }

// glibc checks that a stream has one of its own tables, and not what is in them.
void wrap_standard_streams() {
    constexpr std::size_t table_size = 21;
    const std::pair<Address, Address> wrappers[] = {
        {stream_read.get(), reinterpret_cast<Address>(call_on_stream<stream_read, FileCall::Kind::read>)},
        {stream_write.get(), reinterpret_cast<Address>(call_on_stream<stream_write, FileCall::Kind::write>)},
        {stream_close.get(), reinterpret_cast<Address>(call_on_stream<stream_close, FileCall::Kind::close>)}};
    for_each_object([&](const Object& object) {
        Editor editor{object};
        for (const char* name : {"_IO_file_jumps", "_IO_wfile_jumps"}) {
            const Address table = object.is_program() ? 0 : object.find(name);
            for (Address& slot : std::span{pointer_at<Address*>(table), table != 0 ? table_size : 0}) {
                for (const auto& [original, wrapper] : wrappers) {
                    if (slot == original && original != 0) editor.set(slot, wrapper);
                }
            }
        }
    });
}

}  // namespace weft::mpi
