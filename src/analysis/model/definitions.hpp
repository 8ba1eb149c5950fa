// The texts that events define for later ones, and the names that are made of them.
#pragma once

#include "analysis/model/taken_event.hpp"
#include "analysis/model/threads.hpp"

namespace weft::analysis {

// Events get equal scopes if they share a table, a counter or a key.
Key scope_of(Within within, const TakenEvent& event, Threads& threads);

class Definitions {
public:
    explicit Definitions(Threads& threads) : threads_(threads) {}

    void define(const Step& step, const TakenEvent& event);

    // The first of the step's names that is wholly defined. Otherwise the last, with `TABLE KEY` for what is not.
    // Each is valid until the next call.
    std::string_view name_in(const Step& step, const TakenEvent& event) {
        return step.looks_up ? look_up_name(step, event) : step.name_in(event.view, text_);
    }
    // None unless it is wholly defined.
    std::optional<std::string_view> spell(const Step& step, const Step::Name& name, const TakenEvent& event);

private:
    // What a definition took from a table that did not have it yet. It is looked for again at each use.
    struct Gap {
        std::size_t at = 0;
        Key key;
        std::string stand_in;
    };
    struct Definition {
        std::string text;
        std::vector<Gap> gaps;
    };

    std::string_view look_up_name(const Step& step, const TakenEvent& event);
    Key key_in(const Table& table, const std::vector<FieldReader>& fields, const TakenEvent& event);
    bool append(const Key& key, std::string& text, unsigned& lookups_left) const;
    bool compose(const Step& step, const Step::Name& name, const TakenEvent& event, std::vector<Gap>* gaps);

    Threads& threads_;
    KeyMap<Definition> definitions_;
    std::string text_;
};

}  // namespace weft::analysis
