#include "import/rtems_dumps.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include "import/input.hpp"
#include "import/rtems_log.hpp"
#include "import/text.hpp"

namespace weft::import {
namespace {

struct Format {
    std::string_view header;
    ByteOrder order;
    std::size_t data_bytes;
};

constexpr Format formats[] = {{"\x11\x11\x11\x11\xC1\x4E\xE1\x82", ByteOrder::little, 4},
                              {"\x22\x22\x22\x22\xC1\x4E\xE1\x82", ByteOrder::little, 8},
                              {"\x33\x33\x33\x33\x82\xE1\x4E\xC1", ByteOrder::big, 4},
                              {"\x44\x44\x44\x44\x82\xE1\x4E\xC1", ByteOrder::big, 8}};

// Records shrink to a tenth or so. Only filler shrinks to a hundredth.
constexpr std::size_t max_inflation = 100, free_inflation_bytes = 16 << 20;

const Format* format_of(std::string_view bytes) {
    const auto* format = std::ranges::find(formats, bytes.substr(0, dump_header_bytes), &Format::header);
    return format == std::end(formats) ? nullptr : format;
}

// RFC 1950 with a window of 32 KiB, or RFC 1952.
bool is_compressed(std::string_view bytes) {
    if (bytes.size() < 2) return false;
    const auto start = load<std::uint16_t>(bytes, 0, ByteOrder::big);
    return (start >> 8 == 0x78 && start % 31 == 0 && (start & 0x20) == 0) || start == 0x1F8B;
}

bool starts_dump(std::string_view bytes) {
    return format_of(bytes) != nullptr || (bytes.size() >= dump_header_bytes && is_compressed(bytes));
}

class Unwrapper {
public:
    Unwrapper(const std::string& file, reader::ProblemLog& problems, const std::function<void(const Dump&)>& visit)
        : file_{file}, problems_{problems}, visit_{visit} {}

    void unwrap(std::string_view input) {
        inflation_left_ = std::min(max_input_bytes, std::max(free_inflation_bytes, max_inflation * input.size()));
        if (is_compressed(input)) {
            Dump place{.file = file_};
            const std::string bytes = inflate_all(input, place);
            if (!place.is_cut || bytes.size() >= dump_header_bytes) find_in(bytes, place);
        } else {
            find_in(input, {.file = file_, .byte = 0});
        }
    }

private:
    void report(const Dump& place, Cause cause, std::string message, std::string hint = {}) {
        problems_.add({Severity::error, cause, file_, {}, place.line, 1, std::move(message), std::move(hint)});
    }

    void find_in(std::string_view bytes, Dump place) {
        std::size_t start = std::string_view::npos;
        for (const Format& format : formats) start = std::min(start, bytes.substr(0, start).find(format.header));
        if (start != std::string_view::npos) {
            if (place.byte) place.byte = start;
            split(bytes.substr(start), place);
            return;
        }
        const std::vector<Base64Block> blocks = find_base64_blocks(plain_text(bytes), starts_dump);
        if (blocks.empty()) report_no_dump(bytes, place);
        for (const Base64Block& block : blocks) decode(block);
    }

    void report_no_dump(std::string_view bytes, const Dump& place) {
        const auto has_format = [&](const Format& format) { return bytes.starts_with(format.header.substr(0, 4)); };
        if (bytes.empty()) {
            report(place, Cause::foreign_bytes, "there is nothing to import: the dump is empty");
        } else if (std::ranges::none_of(formats, has_format)) {
            report(place, Cause::foreign_bytes, "this is no RTEMS record dump",
                   "one starts with 0x11, 0x22, 0x33 or 0x44 four times, and may be in zlib, Base64 or a console log");
        } else if (bytes.size() < dump_header_bytes) {
            report(place, Cause::cut_packet, "the dump is cut within its header");
        } else {
            report(place, Cause::wrong_magic, "the dump's magic number is not 0x82e14ec1 in the order of its format");
        }
    }

    // A target sends a new header on each connection.
    void split(std::string_view bytes, Dump dump) {
        const bool is_cut = dump.is_cut;
        while (const Format* format = format_of(bytes)) {
            const std::size_t end = std::min(bytes.find(format->header, dump_header_bytes), bytes.size());
            dump.items = bytes.substr(dump_header_bytes, end - dump_header_bytes);
            dump.order = format->order;
            dump.data_bytes = format->data_bytes;
            dump.is_cut = is_cut && end == bytes.size();
            visit_(dump);
            bytes.remove_prefix(end);
            if (dump.byte) *dump.byte += end;
        }
    }

    std::string inflate_all(std::string_view packed, Dump& place) {
        z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                        .avail_in = static_cast<uInt>(packed.size())};
        if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) throw std::bad_alloc{};  // zlib or gzip
        const std::unique_ptr<z_stream, int (*)(z_stream*)> closer{&stream, inflateEnd};
        std::string bytes;
        int status = Z_OK;
        for (std::array<char, 1 << 16> block; status == Z_OK;) {
            stream.next_out = reinterpret_cast<Bytef*>(block.data());
            stream.avail_out = block.size();
            status = inflate(&stream, Z_NO_FLUSH);
            const std::size_t count = block.size() - stream.avail_out;
            if (count > inflation_left_) {
                throw std::runtime_error{fmt::format(
                    "{}: unpacks to more than the limit: 100 times its size, at least 16 MiB and at most 1 GiB",
                    file_)};
            }
            inflation_left_ -= count;
            bytes.append(block.data(), count);
            if (status == Z_STREAM_END && is_compressed(packed.substr(packed.size() - stream.avail_in)))
                status = inflateReset(&stream);
        }
        if (status == Z_BUF_ERROR && !place.is_cut) {
            report(place, Cause::cut_packet, "the compressed dump is cut short", "the items before the cut are kept");
        } else if (status != Z_BUF_ERROR && status != Z_STREAM_END) {
            report(place, Cause::foreign_bytes,
                   fmt::format("the compressed dump is damaged ({})", stream.msg != nullptr ? stream.msg : "zlib"),
                   "what could be unpacked is kept, but may be wrong");
        }
        place.is_cut |= status != Z_STREAM_END;
        return bytes;
    }

    void decode(const Base64Block& block) {
        Dump place{.is_cut = block.lacks_end || block.damaged_line != 0, .file = file_, .line = block.first_line};
        if (block.damaged_line != 0) {
            report({.line = block.damaged_line}, Cause::foreign_bytes,
                   "this line of the dump has lost or gained characters", "the items before it are kept");
        } else if (block.lacks_end) {
            report(place, Cause::cut_packet, "the dump that starts here has no END OF RECORDS line",
                   "the items before the cut are kept");
        }
        std::string bytes;
        decode_base64(block.digits, bytes);
        if (is_compressed(bytes)) bytes = inflate_all(bytes, place);
        if (format_of(bytes) != nullptr) {
            split(bytes, place);
        } else if (!place.is_cut || bytes.size() >= dump_header_bytes) {
            report_no_dump(bytes, place);
        }
    }

    const std::string& file_;
    reader::ProblemLog& problems_;
    const std::function<void(const Dump&)>& visit_;
    std::size_t inflation_left_ = 0;
};

}  // namespace

Problem Dump::problem(Severity severity, Cause cause, std::size_t offset, std::string message, std::string hint) const {
    if (byte)
        return {severity, cause, file, *byte + dump_header_bytes + offset, 0, 0, std::move(message), std::move(hint)};
    return {severity,       cause, file, {}, line, 1, fmt::format("item {}: {}", offset / item_bytes(), message),
            std::move(hint)};
}

void find_dumps(std::string_view input, const std::string& file, reader::ProblemLog& problems,
                const std::function<void(const Dump&)>& visit) {
    Unwrapper{file, problems, visit}.unwrap(input);
}

}  // namespace weft::import
