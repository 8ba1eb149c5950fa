// Expands the draft of one root structure into field classes, and resolves its lengths and selectors to slots.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "metadata/draft.hpp"

namespace weft::metadata {

class Expander {
public:
    Expander(const DraftTrace& trace, Diagnostics& diagnostics)
        : is_tsdl_(trace.shape.version == CtfVersion::ctf1_8),
          has_partial_bytes_(trace.has_partial_bytes),
          native_byte_order_(trace.native_byte_order),
          diagnostics_(diagnostics) {}

    // Expands the structure `draft`, if any, into `root`. Scopes must come in decoding order: a reference may lead into
    // the latest root of each earlier scope, and marks its target there. Those roots must not have moved meanwhile.
    void expand(Scope scope, const DraftPtr& draft, std::optional<FieldClass>& root);

    // Charges again for a root that will be compiled once more, as the common context is for each event.
    void charge_again(Scope scope, Position position) { budget_.spend(root_of(scope).cost, position); }

private:
    // Where in its byte the next field would start, if that is known, and the byte order of the bits before it.
    struct Phase {
        std::optional<std::uint64_t> bit = 0;
        ByteOrder byte_order = ByteOrder::little;
    };
    struct Root {
        const Draft* draft = nullptr;
        FieldClass* type = nullptr;
        std::map<std::vector<std::string>, std::uint32_t> slots;  // by path
        std::size_t cost = 0;
        Phase end;
    };
    // A field whose expansion has begun and not ended. Its last member is the one in progress.
    struct Open {
        const Draft* draft;
        FieldClass* type;
    };
    struct Search;

    Root& root_of(Scope scope) { return roots_[static_cast<std::size_t>(scope)]; }
    void spend(std::size_t items, Position position);
    void expand_field(const Draft& draft, FieldClass& type);
    void expand_members(const Draft& draft, FieldClass& type);
    void track_phase(const Draft& draft, const FieldClass& type);
    void check_alignment(const DoubtedAlignment& doubted, const FieldClass& type) const;
    void settle_optional(const Draft& draft, FieldClass& type, const FieldClass& selector);
    std::string shown_name(const Draft& parent, const DraftMember& member);
    std::string without_escape(const Draft& parent, const std::string& declared);

    const FieldClass& resolve(const Draft& draft, FieldClass& type);
    void start_relative(Search& search);
    void start_at_root(Search& search, Scope scope);
    void start_at_level(Search& search, std::size_t level);
    void follow_open(Search& search, std::size_t level, std::size_t step);
    void follow_finished(Search& search, const Draft& draft, FieldClass& type, std::size_t step);
    void select_by_labels(const Draft& draft, FieldClass& variant, const FieldClass& selector);

    bool is_tsdl_, has_partial_bytes_;
    std::optional<ByteOrder> native_byte_order_;
    Diagnostics& diagnostics_;
    Budget budget_;
    std::array<Root, scope_count> roots_;
    Scope scope_ = Scope::packet_header;
    std::vector<Open> open_;
    Phase phase_;
};

}  // namespace weft::metadata
