#include "viewer/scene/scene.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <map>

namespace weft::viewer {
namespace {

constexpr std::size_t legend_labels = 12, most_arrows = 1200, most_wakeups = 150, most_thinned_arrows = 20'000;
constexpr unsigned most_threads = 4;  // the host may be a shared one
constexpr double narrowest_span_columns = 2, arrow_spacing_columns = 16;

class Scale {
public:
    explicit Scale(const Viewport& viewport)
        : begin_(viewport.range.begin),
          columns_(viewport.columns),
          per_position_(columns_ / static_cast<double>(viewport.range.length())) {}

    double per_position() const { return per_position_; }
    // The difference comes first, since a double cannot hold a position.
    double column(Position position) const {
        return static_cast<double>(static_cast<std::int64_t>(position - begin_)) * per_position_;
    }
    std::int32_t edge(Position position) const {
        return static_cast<std::int32_t>(std::lround(std::clamp(column(position), -1.0, columns_ + 1) * Box::parts));
    }

private:
    Position begin_;
    double columns_, per_position_;
};

// What falls into each column of one row.
class Columns {
public:
    struct Cell {
        float busy = 0;  // as a share of the column
        Vote vote;
        bool is_used = false;
    };

    explicit Columns(const Viewport& viewport)
        : scale_(viewport), last_column_(viewport.columns - 1), cells_(viewport.columns) {}

    const std::vector<Cell>& cells() const { return cells_; }
    void clear() { std::ranges::fill(cells_, Cell{}); }

    // Most items lie in one column or two, and a branch on which would be mispredicted. Votes are in columns.
    void add(const Item& item) {
        const double left = scale_.column(item.when.begin), right = scale_.column(item.when.end);
        if (left < 0 || left >= last_column_ || right - left > 1) return add(Cluster::of(item));
        const auto first = static_cast<std::int64_t>(left);
        const double edge = static_cast<double>(first) + 1;
        const auto before = static_cast<float>(std::min(right, edge) - left);
        const auto after = static_cast<float>(std::max(right, edge) - edge);
        add(cells_[first], before, {item.value, std::max(before, static_cast<float>(scale_.per_position()))});
        Cell& next = cells_[first + 1];
        next.busy += after;
        next.vote.add({item.value, after});
        next.is_used |= after > 0;
    }

    void add(const Cluster& cluster) {
        const double left = scale_.column(cluster.when.begin), right = scale_.column(cluster.when.end);
        const std::size_t first = index_of(left), last = index_of(right);
        const auto busy = static_cast<float>(cluster.busy * scale_.per_position());
        const auto lead = static_cast<float>(cluster.vote.lead * scale_.per_position());
        if (first == last && left >= 0) return add(cells_[first], busy, {cluster.vote.value, lead});
        const double per_column = 1 / (right - left);
        for (std::size_t i = first; i <= last; ++i) {
            const auto edge = static_cast<double>(static_cast<std::int64_t>(i));
            const auto share = static_cast<float>((std::min(right, edge + 1) - std::max(left, edge)) * per_column);
            add(cells_[i], busy * share, {cluster.vote.value, lead * share});
        }
    }

private:
    std::size_t index_of(double column) const {
        return static_cast<std::int64_t>(std::clamp(column, 0.0, last_column_));
    }
    static void add(Cell& cell, float busy, const Vote& vote) {
        cell.busy += busy;
        cell.vote.add(vote);
        cell.is_used = true;
    }

    Scale scale_;
    double last_column_;
    std::vector<Cell> cells_;
};

// A view of hundreds of lanes is shared among threads, and trades a column of sharpness for half the work.
bool is_large(const Viewport& viewport) { return viewport.lanes.size() * viewport.columns > 250'000; }

class Composer {
public:
    Composer(const Index& index, const Viewport& viewport)
        : index_(index),
          viewport_(viewport),
          scale_(viewport),
          grain_(viewport.range.length() / viewport.columns * (is_large(viewport) ? 2 : 1)),
          columns_(viewport),
          inner_(viewport),
          room_(index.labels.size()) {}

    LaneScene lane(LaneId id, const Series* matches) {
        if (const CounterPlot* counter = index_.counter_of(id)) return {.id = id, .plot = plot(counter->plot)};
        const Lane& lane = index_.lanes[id];
        const LaneInsights& more = index_.insights_of(id);
        LaneScene scene{.id = id, .losses = losses(lane)};
        if (matches != nullptr) scene.matches = marks(*matches, 0);
        if (viewport_.is_compact) {
            add_strip(lane, scene);
            return scene;
        }
        for (const Row& row : lane.rows) scene.rows.push_back(boxes(row.closed, row.open, 1));
        for (const Series& row : more.stacks) scene.stacks.push_back(boxes(row, std::nullopt, 0));
        scene.running = boxes(more.states, std::nullopt, 0);
        std::ranges::copy(boxes(lane.running.closed, lane.running.open, 0), std::back_inserter(scene.running));
        scene.critical = boxes(more.critical, std::nullopt, 0);
        add_waits(lane, more.waits, scene);
        scene.marks = marks(lane.marks, lane.rows.empty() ? 1 : 0.01F);
        return scene;
    }

    void add_arrows(Scene& scene) const {
        std::vector<bool> is_shown(index_.lane_count());
        for (const LaneId id : viewport_.lanes) is_shown[id] = true;
        // Says whether it has left any out.
        const auto add = [&](const MessageLog& log, std::size_t most, std::vector<ArrowLine>& lines) {
            const auto found = log.find(viewport_.range, is_shown, most_thinned_arrows);
            std::vector<Arrow> arrows = found ? thinned(*found) : std::vector<Arrow>{};
            // Within a lane, a short one would be only its head.
            std::erase_if(arrows, [&](const Arrow& arrow) {
                const double columns = static_cast<double>(arrow.when().length()) * scale_.per_position();
                return &log != &index_.messages && arrow.from == arrow.to && columns < arrow_spacing_columns;
            });
            if (arrows.size() > most) arrows.clear();
            for (const Arrow& arrow : arrows) {
                // A message is received as its call ends, where the next span may begin.
                const Position inside = arrow.received - (&log == &index_.messages && arrow.received != 0);
                lines.push_back({arrow, scale_.column(arrow.sent), scale_.column(arrow.received),
                                 depth_at(index_, index_.lanes[arrow.from], arrow.sent),
                                 depth_at(index_, index_.lanes[arrow.to], inside)});
            }
            return !found || arrows.size() < found->size();
        };
        scene.hides_arrows = add(index_.messages, most_arrows, scene.arrows);
        if (!index_.insights) return;
        scene.hides_flows = add(index_.insights->flows, most_arrows, scene.flows);
        scene.hides_flows |= add(index_.insights->wakeups, most_wakeups, scene.flows);
        if (viewport_.is_compact) return;
        if (auto steps = index_.insights->critical_steps.find(viewport_.range, is_shown, viewport_.columns / 12))
            scene.critical_steps = std::move(*steps);
    }

    void add_to_legend(const Composer& other) {
        std::ranges::transform(room_, other.room_, room_.begin(), std::plus{});
    }

    std::vector<LabelId> legend() const {
        std::vector<LabelId> labels;
        for (LabelId label = 0; label < room_.size(); ++label) {
            if (room_[label] > 0) labels.push_back(label);
        }
        std::ranges::stable_sort(labels, std::greater{}, [&](LabelId label) { return room_[label]; });
        labels.resize(std::min(labels.size(), legend_labels));
        return labels;
    }

private:
    // Without those that run close beside an earlier one between the same lanes, which together would be a blot.
    std::vector<Arrow> thinned(const std::vector<Arrow>& arrows) const {
        const auto is_close = [&](Position a, Position b) {
            return std::abs(scale_.column(a) - scale_.column(b)) < arrow_spacing_columns;
        };
        std::vector<Arrow> kept;
        std::map<std::pair<LaneId, LaneId>, Arrow> last_kept;
        for (const Arrow& arrow : arrows) {
            const auto [last, is_first] = last_kept.try_emplace({arrow.from, arrow.to}, arrow);
            if (is_first || !is_close(arrow.sent, last->second.sent) ||
                !is_close(arrow.received, last->second.received))
                kept.push_back(last->second = arrow);
        }
        return kept;
    }

    // Whatever `take` leaves goes into the columns.
    template <typename Take>
    void gather(const Series& series, const std::optional<Item>& open, Columns& columns, const Take& take) const {
        columns.clear();
        const auto on_item = [&](const Item& item) {
            if (!take(item)) columns.add(item);
        };
        series.visit(viewport_.range, grain_, on_item, [&](const Cluster& cluster) { columns.add(cluster); });
        if (!open) return;
        const Item so_far{{open->when.begin, std::max(open->when.begin, index_.now)}, open->value};
        if (so_far.when.overlaps(viewport_.range)) on_item(so_far);
    }
    void gather(const Series& series, const std::optional<Item>& open, Columns& columns) const {
        gather(series, open, columns, [](const Item& /*item*/) { return false; });
    }

    // Crowds come first, so that spans are drawn over them.
    std::vector<Box> boxes(const Series& series, const std::optional<Item>& open, float legend_weight) {
        std::vector<Box> crowds, spans;
        if (!open && series.empty()) return crowds;
        gather(series, open, columns_, [&](const Item& item) {
            if (static_cast<double>(item.when.length()) * scale_.per_position() < narrowest_span_columns) return false;
            spans.push_back({scale_.edge(item.when.begin), scale_.edge(item.when.end), label_of(item.value),
                             is_incomplete(item.value) ? Box::incomplete_span : Box::span});
            return true;
        });
        std::int32_t left = 0;
        for (const Columns::Cell& cell : columns_.cells()) {
            const auto share = static_cast<std::uint8_t>(std::clamp(16 * cell.busy + 0.5F, 1.0F, 16.0F));
            const Box box{left, left + Box::parts, label_of(cell.vote.value), share};
            left = box.right;
            if (!cell.is_used) continue;
            const Box* const last = crowds.empty() ? nullptr : &crowds.back();
            if (last != nullptr && last->right == box.left && last->label == box.label && last->style == box.style) {
                crowds.back().right = box.right;
            } else {
                crowds.push_back(box);
            }
        }
        // A few slivers would be too faint to be noticed, and cannot make the row look busy.
        const auto is_sliver = [](const Box& box) { return box.right - box.left <= Box::parts; };
        for (std::size_t i = 0; i < crowds.size() && crowds.size() <= viewport_.columns / 100; ++i) {
            const bool is_alone = (i == 0 || crowds[i - 1].right < crowds[i].left) &&
                                  (i + 1 == crowds.size() || crowds[i].right < crowds[i + 1].left);
            if (is_alone && is_sliver(crowds[i])) crowds[i].style = Box::full_crowd;
        }
        crowds.insert(crowds.end(), spans.begin(), spans.end());
        if (legend_weight == 0) return crowds;
        for (const Box& box : crowds)
            room_[box.label] += legend_weight * static_cast<float>(box.right - box.left) / Box::parts;
        return crowds;
    }

    // Their values are no labels, so all get the same.
    void add_waits(const Lane& lane, const Series& waits, LaneScene& scene) {
        if (waits.empty() || !index_.insights) return;
        for (Box box : boxes(waits, std::nullopt, 0)) {
            box.label = index_.insights->waiting_label;
            if (box.style == Box::incomplete_span) box.style = Box::span;
            scene.running.push_back(box);
        }
        const auto on_wait = [&](const Item& wait) {
            if (static_cast<double>(wait.when.length()) * scale_.per_position() < narrowest_span_columns) return;
            const int row = depth_at(index_, lane, wait.when.begin + wait.when.length() / 2);
            if (row >= 0) scene.waits.push_back({scale_.edge(wait.when.begin), scale_.edge(wait.when.end), row});
        };
        waits.visit(viewport_.range, grain_, on_wait, [](const Cluster& /*cluster*/) {});
    }

    std::vector<std::int16_t> plot(const Plot& values) const {
        const double floor = floor_of(values), height = values.extent().most - floor;
        const auto level = [&](double value) {
            return static_cast<std::int16_t>(height > 0 ? std::lround(255 * ((value - floor) / height)) : 0);
        };
        const auto edge = [&](std::uint32_t column) {
            return viewport_.range.begin +
                   static_cast<Position>(UInt128{viewport_.range.length()} * column / viewport_.columns);
        };
        std::vector<std::int16_t> levels(std::size_t{2} * viewport_.columns, -1);
        for (std::uint32_t column = 0; column < viewport_.columns; ++column) {
            const Plot::Extent extent = values.extent({edge(column), std::max(edge(column + 1), edge(column) + 1)});
            if (extent.empty()) continue;
            levels[std::size_t{2} * column] = level(extent.least);
            levels[std::size_t{2} * column + 1] = level(extent.most);
        }
        return levels;
    }

    std::vector<Marks> marks(const Series& series, float legend_weight) {
        std::vector<Marks> runs;
        if (series.empty()) return runs;
        gather(series, std::nullopt, columns_);
        for (std::int32_t column = 0; column < std::ssize(columns_.cells()); ++column) {
            const Columns::Cell& cell = columns_.cells()[column];
            if (!cell.is_used) continue;
            const LabelId label = label_of(cell.vote.value);
            if (legend_weight > 0) room_[label] += legend_weight;
            if (runs.empty() || runs.back().last != column - 1 || runs.back().label != label)
                runs.push_back({column, column, label});
            runs.back().last = column;
        }
        return runs;
    }

    // From the innermost row out, since a row's own time is what the next leaves of it.
    void add_strip(const Lane& lane, LaneScene& scene) {
        winners_.assign(viewport_.columns, {0, -1});
        inner_.clear();
        for (auto row = lane.rows.rbegin(); row != lane.rows.rend(); ++row) {
            gather(row->closed, row->open, columns_);
            for (std::size_t i = 0; i < winners_.size(); ++i) {
                const Columns::Cell& cell = columns_.cells()[i];
                const float own = cell.is_used ? std::max(cell.busy - inner_.cells()[i].busy, 0.0F) : -1;
                if (own > winners_[i].lead) winners_[i] = {cell.vote.value, own};
            }
            std::swap(columns_, inner_);
        }
        const auto is_idle = [](const Vote& winner) { return winner.lead < 0; };
        if (lane.rows.empty() || std::ranges::all_of(winners_, is_idle)) {
            gather(lane.marks, std::nullopt, columns_);
            for (std::size_t i = 0; i < winners_.size(); ++i) {
                if (columns_.cells()[i].is_used) winners_[i] = {columns_.cells()[i].vote.value, 0};
            }
        } else {
            // `inner_` has the outermost row now.
            scene.fill.assign(viewport_.columns, '8');
            for (std::size_t i = 0; i < winners_.size(); ++i) {
                const float eighths = std::clamp(8 * inner_.cells()[i].busy + 0.9F, 1.0F, 8.0F);
                if (!is_idle(winners_[i])) scene.fill[i] = static_cast<char>('0' + static_cast<int>(eighths));
            }
            if (scene.fill.find_first_not_of('8') == std::string::npos) scene.fill.clear();
        }
        std::string letters(viewport_.columns, LaneScene::idle);
        for (std::size_t i = 0; i < letters.size(); ++i) {
            if (is_idle(winners_[i])) continue;
            const LabelId label = label_of(winners_[i].value);
            letters[i] = static_cast<char>(LaneScene::first_color + index_.labels[label].color);
            ++room_[label];
        }
        scene.strip = std::move(letters);
    }

    std::vector<LossBox> losses(const Lane& lane) const {
        std::vector<LossBox> found;
        for (const Loss& loss : lane.losses) {
            if (!loss.when.overlaps(viewport_.range)) continue;
            const LossBox box{scale_.edge(loss.when.begin), scale_.edge(loss.when.end), loss};
            if (found.empty() || box.left > found.back().right + Box::parts || box.right < found.back().left) {
                found.push_back(box);
                continue;
            }
            LossBox& sum = found.back();
            sum.left = std::min(sum.left, box.left);
            sum.right = std::max(sum.right, box.right);
            sum.loss.when.include(loss.when);
            sum.loss.discarded_events += loss.discarded_events;
            sum.loss.lost_packets += loss.lost_packets;
            sum.loss.is_damage |= loss.is_damage;
        }
        return found;
    }

    const Index& index_;
    const Viewport& viewport_;
    Scale scale_;
    Position grain_;
    Columns columns_, inner_;
    std::vector<Vote> winners_;
    std::vector<float> room_;  // by label
};

}  // namespace

Scene compose(const Index& index, const Viewport& viewport, const std::vector<Series>* matches, unsigned jobs) {
    Scene scene{.lanes = std::vector<LaneScene>(viewport.lanes.size())};
    std::atomic<std::size_t> next = 0;
    const auto take_lanes = [&] {
        Composer composer{index, viewport};
        for (std::size_t place = next++; place < scene.lanes.size(); place = next++) {
            const LaneId id = viewport.lanes[place];
            scene.lanes[place] =
                composer.lane(id, matches != nullptr && id < matches->size() ? &(*matches)[id] : nullptr);
        }
        return composer;
    };
    const unsigned threads = is_large(viewport) ? std::min(jobs, most_threads) : 1;
    std::vector<std::future<Composer>> others(threads - 1);
    for (std::future<Composer>& other : others) other = std::async(take_lanes);
    Composer composer = take_lanes();
    for (std::future<Composer>& other : others) composer.add_to_legend(other.get());
    composer.add_arrows(scene);
    scene.legend = composer.legend();
    return scene;
}

}  // namespace weft::viewer
