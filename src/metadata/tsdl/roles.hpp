// The one place where CTF 1.8's special field names get their meaning.
#pragma once

#include <unordered_map>

#include "metadata/draft.hpp"

namespace weft::metadata {

class TsdlRoles {
public:
    TsdlRoles(DraftTrace& trace, Diagnostics& diagnostics);

    // Gives roles to the fields of `root`, the expansion of `draft`, and a clock to the stream if they call for one.
    void assign(Scope scope, const Draft& draft, FieldClass& root, StreamClass& stream);
    // Due around a stream's packet context and event header. If a time in those has an unknown clock, it has no times.
    void begin_headers() { has_unknown_clock_ = false; }
    void end_headers(StreamClass& stream) const;

private:
    void assign_field(Scope scope, bool in_root, const DraftMember& declared, Member& member, StreamClass& stream);
    bool fits(Role role, const DraftMember& declared, const FieldClass& type);
    bool adopt_clock(const DraftMember& field, StreamClass& stream);

    Schema& schema_;
    bool lost_a_clock_;
    bool has_unknown_clock_ = false;  // since begin_headers()
    Diagnostics& diagnostics_;
    std::unordered_map<std::string, std::size_t> clocks_;  // indexes into the schema's, by name
};

}  // namespace weft::metadata
