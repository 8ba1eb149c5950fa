// The statistics of a scripted trace, in the form that users get.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/open_traces.hpp"
#include "inspect/stats.hpp"
#include "reader/scripted_trace.hpp"
#include "support/text.hpp"

namespace weft::test {

struct Understood {
    // `rules` is the text of a file for --rules.
    explicit Understood(Files files, const std::string& rules = {}, const Selection& selection = {},
                        const std::string& critical_thread = {}) {
        if (!rules.empty()) files[".my.toml"] = rules;
        const SampleTrace trace{files};
        const std::vector<std::filesystem::path> folders{trace.path()};
        analysis::OpenOptions options;
        if (!rules.empty()) options.rule_files = {trace / ".my.toml"};
        Reader reader = analysis::open_traces(folders, options).reader;
        reader.select(selection);
        analysis::Totals totals = analysis::add_up(reader, {});
        if (!critical_thread.empty()) totals.chain = analysis::find_wakeup_chain(reader, critical_thread);
        json = nlohmann::json::parse(inspect::stats_json(totals));
        text = inspect::stats_text(totals, false);
        for (const Problem& problem : reader.problems()) problems += to_string(problem) + '\n';
    }

    // A line for each row of a list, with these of its values.
    Lines rows(const std::string& list, const std::vector<std::string>& keys) const {
        Lines lines;
        for (const nlohmann::json& row : json.at(nlohmann::json::json_pointer{'/' + list})) {
            if (row.value("kind", "") == "running") continue;
            std::string& line = lines.emplace_back();
            for (const std::string& key : keys)
                line += (&key == keys.data() ? "" : " ") +
                        (row.at(key).is_string() ? row.at(key).get<std::string>() : row.at(key).dump());
        }
        return lines;
    }
    Lines spans() const { return rows("spans", {"name", "calls", "inclusive_ns"}); }

    nlohmann::json json;
    std::string text, problems;
};

}  // namespace weft::test
