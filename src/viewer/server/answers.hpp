// What the page can ask, and the JSON that it gets. page/api.js has the form of each answer. All throw
// std::invalid_argument for a bad query, and Abandoned.
#pragma once

#include <string>

#include "viewer/server/query.hpp"
#include "viewer/server/session.hpp"

namespace weft::viewer {

// The lanes, the axis, the overview, the problems, and how far indexing has come.
std::string answer_summary(Session& session, const Query& query);
// `begin`, `end`, `columns`, `lanes` as ids and ranges such as `3,8-11`, and optionally `compact` and `where`.
std::string answer_scene(Session& session, const Query& query);
// Answers once the second pass has added its insights to the index, which must be complete.
std::string answer_insights(Session& session, const Query& query);

// What is in each row of `lane` within `reach` of `position`. With `seek`, what is `after` or `before` the `nth` item
// that begins there, or that `exact` one.
std::string answer_at(Session& session, const Query& query);
// Where the time from `begin` to `end` of `lane` leads, and why it has waited. It is a span in `row`, a `turn` on a
// CPU, or else a state.
std::string answer_links(Session& session, const Query& query);

// The histogram of the spans of a `name` and `kind` that begin from `begin` to `end`, and the slowest of those that
// take from `least` to `most`.
std::string answer_durations(Session& session, const Query& query);
// The calls and the inclusive time of each name from `begin` to `end`, as the statistics will have them much later.
// Null unless the index has every span whole.
std::string answer_preview(Session& session, const Query& query);
// A time for each lane, by its id: the `measure` from `begin` to `end`. Null while that needs the insights.
std::string answer_measure(Session& session, const Query& query);

// Up to `count` of the events from number `from` on, between `begin` and `end`, for which `where` holds; optionally
// only those of one `lane`, and those before number `until`. It may give fewer, and says where to go on. With `whole`,
// no value is shortened.
std::string answer_events(Session& session, const Query& query);
// The number of an event from which up to `count` such events lead to number `until`.
std::string answer_earlier(Session& session, const Query& query);
// The event of the `nth` item at `position` in `lane`: of a span in `row`, or else of a mark.
std::string answer_event(Session& session, const Query& query);
// The reverse, for the event of a `number`: its item's row, begin and `nth`. For an annotation, those of its span.
std::string answer_home(Session& session, const Query& query);
// Looks a little further for the events for which `where` holds, so that scenes can show them.
std::string answer_search(Session& session, const Query& query);

// Of the time from `begin` to `end` if those are given, and of the events for which `where` holds. A later
// question of the same `asker` takes its place.
std::string answer_statistics(Session& session, const Query& query);

// What `weft compare` says of the two.
std::string answer_comparison(Session& before, Session& after);

}  // namespace weft::viewer
