// Turns positions in the metadata text into problems with a line, a column and an excerpt.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "metadata/metadata.hpp"
#include "schema/limits.hpp"

namespace weft::metadata {

using Position = std::size_t;  // a byte of Metadata::text
inline constexpr Position nowhere = ~Position{0};

// Thrown where a declaration cannot be understood, and caught where the next one can be tried.
struct Error {
    Position position = nowhere;
    std::string message, hint;
    bool fatal = false;  // nothing after it is to be tried
};

Error too_many_errors(Position position);

class Diagnostics {
public:
    Diagnostics(std::string file_name, Metadata& result) : file_name_(std::move(file_name)), result_(result) {}

    void warning(Position position, std::string message, std::string hint = {});
    void violation(Position position, std::string message, std::string hint = {});
    void report(const Error& error);
    // Reports the error as a violation, for something that the data can be read without.
    void ignore(const Error& error);
    // For the packets around the text, which have no lines.
    void report_at_byte(Severity severity, std::uint64_t byte, std::string message);

    // Runs `step`, and says whether it got through. An error that is not fatal is reported here.
    template <typename Step>
    bool attempt(const Step& step) {
        try {
            step();
            return true;
        } catch (const Error& error) {
            if (error.fatal) throw;
            report(error);
            if (++errors_ == limits::metadata_errors) throw too_many_errors(error.position);
            return false;
        }
    }

    // Runs a step that the layout of the data does not depend on, and ignores its error unless that is fatal.
    template <typename Step>
    void forgive(const Step& step) {
        try {
            step();
        } catch (const Error& error) {
            if (error.fatal) throw;
            ignore(error);
        }
    }

    bool has_errors() const { return errors_ != 0; }
    Form& form() { return result_.form; }

private:
    void add(Problem problem, Position position);

    std::string file_name_;
    Metadata& result_;
    std::size_t errors_ = 0, ignored_ = 0;
};

// Counts items against limits::metadata_items, so that time and memory are bounded whatever the text says.
class Budget {
public:
    void spend(std::size_t items, Position position);
    // A long name costs as much as the items that would fill its bytes.
    static std::size_t cost_of(std::string_view name) { return 1 + name.size() / limits::name_bytes_per_item; }

private:
    std::size_t left_ = limits::metadata_items;
};

void check_depth(std::size_t depth, Position position);

}  // namespace weft::metadata
