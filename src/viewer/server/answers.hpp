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
// What is in each row of `lane` within `reach` of `position`; or with `seek`, what is `after` or `before` it.
std::string answer_at(Session& session, const Query& query);

// Up to `count` of the events from number `from` on, between `begin` and `end`, for which `where` holds. It may give
// fewer, and says where to go on.
std::string answer_events(Session& session, const Query& query);
// The event at `position` in `lane` that has the `name`, or that begins the span in `row`.
std::string answer_event(Session& session, const Query& query);
// Looks a little further for the events for which `where` holds, so that scenes can show them.
std::string answer_search(Session& session, const Query& query);

// Of the time from `begin` to `end` if those are given, and of the events for which `where` holds.
std::string answer_statistics(Session& session, const Query& query);

}  // namespace weft::viewer
