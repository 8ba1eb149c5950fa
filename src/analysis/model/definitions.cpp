#include "analysis/model/definitions.hpp"

namespace weft::analysis {
namespace {

// Definitions may refer to themselves, and so double in length with each event.
constexpr std::size_t longest_definition = 4096;
constexpr unsigned most_lookups = 64;

}  // namespace

Key scope_of(Within within, const TakenEvent& event, Threads& threads) {
    Key key;
    key.add(static_cast<std::uint64_t>(within));
    switch (within) {
        case Within::thread: return key.add(event.thread);
        case Within::stream: return key.add(event.view.stream_index());
        case Within::cpu: return key.add(threads.cpu_of(event.view, event.plan).index);
        case Within::trace: return key.add(event.origin);
        case Within::all: return key;
        default: break;
    }
    const auto [origin, space, id] = threads.process_of(event.view, event.plan);
    return key.add(origin).add(space).add(id != 0 ? id : threads[event.thread].process_id.value_or(0));
}

Key Definitions::key_in(const Table& table, const std::vector<FieldReader>& fields, const TakenEvent& event) {
    Key key = scope_of(*table.within, event, threads_);
    key.add(reinterpret_cast<std::uintptr_t>(&table));
    for (const FieldReader& field : fields) field.add_to(key, event.view);
    return key;
}

// Appends nothing if there is no such definition. Says whether it is whole.
bool Definitions::append(const Key& key, std::string& text, unsigned& lookups_left) const {
    const auto found = definitions_.find(key);
    if (found == definitions_.end() || lookups_left == 0) return false;
    --lookups_left;
    const auto& [own, gaps] = found->second;
    bool is_whole = true;
    std::size_t done = 0;
    for (const Gap& gap : gaps) {
        text.append(own, done, gap.at - done);
        done = gap.at;
        const std::size_t size = text.size();
        if (append(gap.key, text, lookups_left)) continue;
        is_whole = false;
        if (text.size() == size) text += gap.stand_in;
    }
    text.append(own, done);
    return is_whole;
}

bool Definitions::compose(const Step& step, const Step::Name& name, const TakenEvent& event, std::vector<Gap>* gaps) {
    text_.clear();
    bool is_whole = true;
    for (const Step::NamePart& part : name) {
        is_whole &= step.append_value(part, event.view, text_ += part.text);
        if (part.table == nullptr) continue;
        const Key key = key_in(*part.table, part.keys, event);
        const std::size_t size = text_.size();
        if (unsigned lookups_left = most_lookups; append(key, text_, lookups_left)) continue;
        is_whole = false;
        std::string stand_in = part.table->name, scratch;
        for (const FieldReader& field : part.keys) (stand_in += ' ') += field.text(event.view, scratch);
        if (gaps != nullptr) {
            text_.resize(size);
            gaps->push_back({std::min(size, longest_definition), key, std::move(stand_in)});
        } else if (text_.size() == size) {
            text_ += stand_in;
        }
    }
    return is_whole;
}

void Definitions::define(const Step& step, const TakenEvent& event) {
    Definition definition;
    compose(step, step.name, event, &definition.gaps);
    for (const Step::Name& name : step.other_names) {
        if (definition.gaps.empty()) break;
        definition.gaps.clear();
        compose(step, name, event, &definition.gaps);
    }
    definition.text = text_.substr(0, longest_definition);
    definitions_[key_in(*step.table, step.keys, event)] = std::move(definition);
}

std::optional<std::string_view> Definitions::spell(const Step& step, const Step::Name& name, const TakenEvent& event) {
    return compose(step, name, event, nullptr) ? std::optional<std::string_view>{text_} : std::nullopt;
}

std::string_view Definitions::look_up_name(const Step& step, const TakenEvent& event) {
    bool is_whole = compose(step, step.name, event, nullptr);
    for (auto name = step.other_names.begin(); !is_whole && name != step.other_names.end(); ++name)
        is_whole = compose(step, *name, event, nullptr);
    return text_;
}

}  // namespace weft::analysis
