// The functions and lines at the addresses of programs and libraries: those that a trace has kept, or else those of the
// file, if it is the very one that was loaded.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reader/pass.hpp"
#include "symbols/object_file.hpp"

namespace weft::analysis {

// In a trace's folder. docs/layout.md has its form.
inline constexpr std::string_view kept_symbols_file = ".weft-symbols";

// The lines of that file in all of the traces.
std::string read_kept_symbols(const reader::Catalog& catalog);

// Where the traced code is on this machine.
struct CodeFiles {
    std::string target_prefix;  // goes before each path in the trace
    std::string debug_folder = symbols::ObjectFile::usual_debug_folder;
    std::string firmware;     // has the addresses that are in no object of the trace; may be empty
    bool opens_files = true;  // a reading that needs no names is quicker without
    // Each serves for the objects with its build id. Only one reading at a time may use them.
    std::vector<std::shared_ptr<const symbols::ObjectFile>> opened;
};

class ObjectNames {
public:
    using Calls = std::vector<symbols::ObjectFile::Place>;

    struct Object {
        std::string path, build_id;
        // Without a build id, a file that was changed after this time is taken to be another.
        std::optional<Int128> loaded_unix_ns;
    };

    explicit ObjectNames(reader::Pass& pass)
        : pass_(&pass), code_files_(pass.code_files() != nullptr ? *pass.code_files() : CodeFiles{}) {}
    // For the next round of traces that grow.
    void go_on_with(reader::Pass& pass) { pass_ = &pass; }

    const CodeFiles& files() const { return code_files_; }
    // On this machine.
    std::string path_of(const Object& object) const;
    // Null unless it is the one that was loaded. Valid as long as this object.
    const symbols::ObjectFile* file_of(const Object& object);
    // As ObjectFile::calls_at(). Valid as long as this object.
    const Calls& find(const Object& object, std::uint64_t address);
    // The contents of a kept_symbols_file with all that has been found.
    std::string kept_text() const;

private:
    struct File {
        bool is_opened = false, has_warned = false;
        Int128 changed_ns = 0;
        std::string build_id;
        std::shared_ptr<const symbols::ObjectFile> contents;
    };

    void read_kept();
    void take_kept(std::string_view line);

    reader::Pass* pass_;
    const CodeFiles code_files_;
    bool has_read_kept_ = false;
    std::map<std::string, std::map<std::uint64_t, Calls>, std::less<>> known_;  // by build id, or else by path
    std::map<std::string, File> files_;                                         // by path
    const Calls nothing_;
};

}  // namespace weft::analysis
