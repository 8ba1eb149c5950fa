#include "output/tables/arrow_stream.hpp"

#include <cerrno>
#include <exception>
#include <string>

namespace weft::output {
namespace {

struct State {
    std::unique_ptr<BatchSource> source;
    std::optional<std::string> error;
};

State& state_of(ArrowArrayStream* stream) { return *static_cast<State*>(stream->private_data); }

template <typename Step>
int attempt(ArrowArrayStream* stream, const Step& step) noexcept {
    State& state = state_of(stream);
    try {
        if (!state.error) step(*state.source);
    } catch (const std::exception& error) {
        state.error = error.what();
    }
    return state.error ? EIO : 0;
}

}  // namespace

ArrowArrayStream arrow_stream(std::unique_ptr<BatchSource> source) {
    return {.get_schema =
                [](ArrowArrayStream* stream, ArrowSchema* out) {
                    return attempt(stream, [out](BatchSource& from) { *out = from.schema(); });
                },
            .get_next =
                [](ArrowArrayStream* stream, ArrowArray* out) {
                    return attempt(stream, [out](BatchSource& from) { *out = from.next().value_or(ArrowArray{}); });
                },
            .get_last_error =
                [](ArrowArrayStream* stream) {
                    const std::optional<std::string>& error = state_of(stream).error;
                    return error ? error->c_str() : nullptr;
                },
            .release =
                [](ArrowArrayStream* stream) {
                    delete &state_of(stream);
                    stream->release = nullptr;
                },
            .private_data = new State{std::move(source)}};
}

}  // namespace weft::output
