#include "viewer/scene/svg.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "output/lines/quote.hpp"
#include "reader/problem_log.hpp"
#include "support/count_text.hpp"
#include "viewer/scene/look.hpp"
#include "viewer/scene/scene.hpp"

namespace weft::viewer {
namespace {

using look::lane_padding;
using look::marks_height;
using look::row_height;
using look::stack_height;
using look::state_height;

// In pixels.
constexpr int picture_width = 1200, margin = 12, top = 58, legend_line = 18;
constexpr int most_nested_height = 2400, compact_height = 1024;
constexpr int counter_height = look::plot_height;
constexpr std::size_t most_counters = 32;
constexpr double letter_width = 6.6;

std::string picture_style() {
    return fmt::format(R"svg(<style>
text{{font:11px system-ui,sans-serif;fill:{0}}}.title{{font-size:14px;font-weight:600}}.faint{{fill:{1}}}
.grid{{stroke:{2}}}.arrow{{stroke:{0};marker-end:url(#head)}}.panel{{fill:{3}}}.plot{{fill:{4}}}
.loss{{fill:url(#hatch);stroke:{5}}}.incomplete{{stroke:{0};stroke-dasharray:3 2;fill-opacity:.6}}
.waiting{{fill:url(#stripes)}}.critical{{fill:{6}}}
</style>
<defs>
<marker id="head" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">
<path d="M0 .5L6 3L0 5.5z" fill="{0}"/></marker>
<pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
<rect width="6" height="6" fill="{7}" opacity=".3"/><rect width="1.5" height="6" fill="{5}"/></pattern>
<pattern id="stripes" width="4" height="4" patternUnits="userSpaceOnUse">
<rect width="2" height="4" fill="#fff" opacity=".5"/></pattern>
</defs>
<rect width="100%" height="100%" fill="{7}"/>
)svg",
                       look::text.light, look::faint.light, look::line.light, look::panel.light, look::density.light,
                       look::loss.light, look::critical.light, look::page.light);
}

// Text that XML can hold, cut to a width, with the number of its letters.
std::pair<std::string, std::size_t> fitted(std::string_view text, double width) {
    const auto most = static_cast<std::size_t>(std::max(width / letter_width, 0.0));
    std::string scratch, out;
    const std::string clean = reader::printable(output::valid_text(text.substr(0, 4 * most + 4), scratch));
    const auto starts_letter = [](char byte) { return (byte & 0xC0) != 0x80; };
    const bool is_cut = static_cast<std::size_t>(std::ranges::count_if(clean, starts_letter)) > most;
    if (is_cut && most < 4) return {};
    std::size_t letters = 0;
    for (const char byte : clean) {
        if (starts_letter(byte) && ++letters == most && is_cut) return {out + "…", letters};
        out += byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : byte == '>' ? "&gt;" : std::string{byte};
        if (out.ends_with("\uFFFE") || out.ends_with("\uFFFF")) out.replace(out.size() - 3, 3, "\uFFFD");
    }
    return {out, letters};
}

// In the largest unit that `scale` reaches, with as many decimals as a multiple of `step` can have.
std::string time_text(Position ns, Position step, Position scale) {
    constexpr std::string_view units[] = {"ns", "µs", "ms", "s"};
    std::size_t unit = 0;
    Position size = 1;
    for (; unit + 1 < std::size(units) && scale >= 1000 * size; ++unit) size *= 1000;
    std::string fraction;
    for (Position place = size / 10; place > 0 && 10 * place > step; place /= 10)
        fraction += static_cast<char>('0' + ns / place % 10);
    return fmt::format("{}{}{} {}", ns / size, fraction.empty() ? "" : ".", fraction, units[unit]);
}

// 1, 2 or 5 times a power of ten.
Position round_step(Position least) {
    for (Position power = 1;; power *= 10) {
        for (const Position step : {power, 2 * power, 5 * power}) {
            if (step >= least) return step;
        }
    }
}

class Picture {
public:
    explicit Picture(const Index& index) : index_(index) {
        viewport_.lanes = index.lane_order();
        lanes_left_out_ = viewport_.lanes.size() - std::min<std::size_t>(viewport_.lanes.size(), Viewport::most_lanes);
        viewport_.lanes.resize(viewport_.lanes.size() - lanes_left_out_);
        viewport_.range = index.when.value_or(Interval{});
        viewport_.range.end = std::max(viewport_.range.end, viewport_.range.begin + 1);

        int nested_height = 0;
        std::size_t letters = 0;
        for (const LaneId id : viewport_.lanes) {
            nested_height += height_of(id);
            letters = std::max(letters, lane_name(id).second);
        }
        viewport_.is_compact = nested_height > most_nested_height;
        left_ = margin + std::ceil(static_cast<double>(letters) * letter_width) + 10;
        width_ = picture_width - margin - left_;
        // Thin lanes get wide columns, to bound the size of the file.
        viewport_.columns = static_cast<std::uint32_t>(width_ / (viewport_.lanes.size() > 256 ? 3 : 1));
        for (const LaneId id : viewport_.lanes) {
            tops_[id] = bottom_;
            bottom_ += height_of(id);
        }
    }

    std::string draw(std::string_view title, std::span<const analysis::CounterTotals> counters) {
        const Scene scene = compose(index_, viewport_);
        draw_heading(title, scene);
        draw_backgrounds();
        if (index_.when) draw_ruler();
        put(R"svg(<clipPath id="plot"><rect x="{}" width="{}" height="100%"/></clipPath><g clip-path="url(#plot)">)svg",
            left_ - 4, width_ + 8);
        for (const LaneScene& lane : scene.lanes) {
            viewport_.is_compact ? draw_strip(lane) : draw_nested(lane);
            draw_losses(lane);
        }
        for (const Arrow& step : scene.critical_steps) draw_critical_step(step);
        draw_arrows(scene.arrows, scene.hides_arrows);
        put("</g>");
        for (const analysis::CounterTotals& counter : counters.first(std::min(counters.size(), most_counters)))
            draw_counter(counter);
        if (counters.size() > most_counters)
            put(R"(<text class="faint" x="{:g}" y="{}">and {} more, which weft stats lists</text>)", left_,
                bottom_ += legend_line, grouped(counters.size() - most_counters));
        const int height = draw_legend(scene);
        return fmt::format(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
            "role=\"img\">\n"
            "<title>Timeline of {2}</title>\n{3}{4}</svg>\n",
            picture_width, height, fitted(title, 600).first, picture_style(), body_);
    }

private:
    template <typename... Values>
    void put(fmt::format_string<Values...> format, Values&&... values) {
        (body_ += fmt::format(format, std::forward<Values>(values)...)) += '\n';
    }
    void put_rectangle(double x, double y, double width, double height, std::string_view look) {
        put(R"(<rect x="{:g}" y="{:g}" width="{:g}" height="{:g}" {}/>)", x, y, width, height, look);
    }
    std::string fill(LabelId label) const { return fmt::format(R"(fill="{}")", palette[index_.labels[label].color]); }

    // Long names differ at their ends.
    std::pair<std::string, std::size_t> lane_name(LaneId id) const {
        constexpr std::size_t most_bytes = 32;
        std::string_view name = index_.lane_name(id);
        const bool is_cut = name.size() > most_bytes;
        while (name.size() > most_bytes || (is_cut && !name.empty() && (name[0] & 0xC0) == 0x80)) name.remove_prefix(1);
        return fitted((is_cut ? "…" : "") + std::string{name}, (most_bytes + 2) * letter_width);
    }

    double x_of(double column) const { return left_ + column * width_ / viewport_.columns; }
    double x_of_edge(std::int32_t edge) const { return x_of(static_cast<double>(edge) / Box::parts); }
    int rows_top(LaneId id) const { return lane_padding + (index_.has_states(id) ? state_height : 0); }
    int stacks_top(LaneId id) const {
        return rows_top(id) + row_height * static_cast<int>(index_.lanes[id].rows.size());
    }
    int marks_top(LaneId id) const {
        return stacks_top(id) + stack_height * static_cast<int>(index_.insights_of(id).stacks.size());
    }
    int height_of(LaneId id) const {
        const Lane& lane = index_.lanes[id];
        if (viewport_.is_compact) return std::clamp(compact_height / static_cast<int>(viewport_.lanes.size()), 1, 14);
        return marks_top(id) + (lane.rows.empty() ? row_height : lane.marks.empty() ? 0 : marks_height) + lane_padding;
    }

    void draw_heading(std::string_view title, const Scene& scene) {
        std::string facts = count_of(index_.selected_events(), "event");
        if (index_.has_clock && index_.when) {
            const Position length = index_.when->length();
            facts += " over " + time_text(length, round_step(length / 2000), length);
        }
        if (!index_.has_clock && index_.when) facts += ", in the order of reading, since there is no clock";
        if (index_.untimed_events != 0)
            facts += fmt::format("; {} without a time are left out", grouped(index_.untimed_events));
        if (lanes_left_out_ != 0) facts += fmt::format("; {} left out", count_of(lanes_left_out_, "lane"));
        if (scene.hides_arrows) {
            facts += fmt::format("; {} of {} drawn", grouped(scene.arrows.size()),
                                 count_of(index_.messages.size(), "message"));
        }
        put(R"(<text class="title" x="{}" y="24">{}<tspan class="faint" dx="12" font-size="11" font-weight="400">)"
            "{}</tspan></text>",
            margin, fitted(title, 300).first, facts);
    }

    void draw_backgrounds() {
        int free_from = 0;
        bool is_shaded = false;
        for (const LaneId id : viewport_.lanes) {
            const int y = tops_[id], height = height_of(id);
            if ((is_shaded = !is_shaded) && height > 8)
                put_rectangle(margin, y, picture_width - 2 * margin, height, R"(class="panel")");
            if (y < free_from) continue;
            put(R"(<text x="{}" y="{}">{}</text>)", margin + 4, y + std::min(height / 2 + 4, 16), lane_name(id).first);
            free_from = y + (height < 12 ? 32 : 0);
        }
    }

    void draw_ruler() {
        const Interval range = viewport_.range;
        const Position step = round_step(range.length() / 9 + 1);
        for (Position at = (range.begin + step - 1) / step * step; at <= range.end; at += step) {
            const double x =
                left_ + width_ * static_cast<double>(at - range.begin) / static_cast<double>(range.length());
            put(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x, top - 18, bottom_);
            const std::string text = index_.has_clock ? time_text(at, step, range.end) : "#" + grouped(at);
            put(R"(<text class="faint" x="{:.1f}" y="{}">{}</text>)", x + 4, top - 7,
                fitted(text, picture_width - x).first == text ? text : "");
        }
    }

    void draw_box(const Box& box, double y, double height, std::span<const WaitBox> waits = {}) {
        const double x = x_of_edge(box.left), width = x_of_edge(box.right) - x;
        const bool is_crowd = box.style != Box::span && box.style != Box::incomplete_span;
        if (is_crowd) {
            const double filled = std::max(height * box.style / int{Box::full_crowd}, 1.0);
            if (filled < height)
                put_rectangle(x, y, width, height,
                              fmt::format(R"({} opacity="{:g}")", fill(box.label), look::crowd_opacity));
            return put_rectangle(x, y + height - filled, width, filled, fill(box.label));
        }
        put_rectangle(x, y, width - 0.5, height,
                      fill(box.label) + (box.style == Box::incomplete_span ? R"( class="incomplete")" : ""));
        for (const WaitBox& wait : waits) {
            if (wait.left < box.left || wait.right > box.right) continue;
            put_rectangle(x_of_edge(wait.left), y, x_of_edge(wait.right) - x_of_edge(wait.left), height,
                          R"(class="waiting")");
        }
        const std::string name = fitted(index_.labels[box.label].text, width - 6).first;
        if (height > state_height && !name.empty())
            put(R"(<text x="{:.1f}" y="{:g}">{}</text>)", x + 4, y + height / 2 + 4, name);
    }

    void draw_nested(const LaneScene& scene) {
        const Lane& lane = index_.lanes[scene.id];
        const int y = tops_[scene.id];
        for (const Box& box : scene.running) draw_box(box, y + lane_padding, state_height - 1);
        for (int depth = 0; depth < std::ssize(scene.rows); ++depth) {
            std::vector<WaitBox> waits = scene.waits;
            std::erase_if(waits, [&](const WaitBox& wait) { return wait.row != depth; });
            for (const Box& box : scene.rows[depth])
                draw_box(box, y + rows_top(scene.id) + depth * row_height, row_height - 1, waits);
        }
        for (int depth = 0; depth < std::ssize(scene.stacks); ++depth) {
            for (const Box& box : scene.stacks[depth])
                draw_box(box, y + stacks_top(scene.id) + depth * stack_height, stack_height - 1);
        }
        for (const Box& box : scene.critical) {
            const double share = box.style == Box::span ? 1 : box.style / double{Box::full_crowd};
            put_rectangle(x_of_edge(box.left), y, x_of_edge(box.right) - x_of_edge(box.left), lane_padding,
                          fmt::format(R"(class="critical" opacity="{:g}")", share));
        }
        has_waits_ |= !index_.insights_of(scene.id).waits.empty();
        // An event is a diamond, and a run of them is one that is drawn out.
        const double half = lane.rows.empty() ? 5 : 3.5;
        const double middle = y + marks_top(scene.id) + (lane.rows.empty() ? row_height : marks_height) / 2.0;
        for (const Marks& run : scene.marks) {
            put(R"(<path d="M{0:g} {1:g}h{2:g}l{3:g} {4:g}-{3:g} {4:g}h-{2:g}l-{3:g}-{4:g}z" {5}/>)", x_of(run.first),
                middle - half, x_of(run.last) - x_of(run.first), 0.7 * half, half, fill(run.label));
        }
    }

    // One path for each colour and strength.
    void draw_strip(const LaneScene& scene) {
        const int height = height_of(scene.id), thickness = height > 4 ? height - 1 : height;
        std::map<std::pair<char, char>, std::string> paths;
        const auto fill_at = [&](std::size_t column) { return scene.fill.empty() ? '8' : scene.fill[column]; };
        for (std::size_t first = 0, end = 0; first < scene.strip.size(); first = end) {
            const char letter = scene.strip[first];
            while (end < scene.strip.size() && scene.strip[end] == letter && fill_at(end) == fill_at(first)) ++end;
            if (letter != LaneScene::idle) paths[{letter, fill_at(first)}] += fmt::format("M{} 0H{}", first, end);
        }
        put(R"svg(<g transform="translate({:g} {:g})scale({:g} {})" shape-rendering="crispEdges">)svg", left_,
            tops_[scene.id] + thickness / 2.0, width_ / viewport_.columns, thickness);
        for (const auto& [kind, path] : paths) {
            put(R"(<path stroke="{}" opacity="{:g}" d="{}"/>)", palette[kind.first - LaneScene::first_color],
                look::crowd_opacity + (1 - look::crowd_opacity) * (kind.second - '1') / 7, path);
        }
        put("</g>");
    }

    void draw_losses(const LaneScene& scene) {
        for (const LossBox& box : scene.losses) {
            const double width = std::max(x_of_edge(box.right) - x_of_edge(box.left), double{look::least_loss_width});
            put_rectangle(std::min(x_of_edge(box.left), left_ + width_ - width), tops_[scene.id], width,
                          height_of(scene.id), R"(class="loss")");
            has_losses_ = true;
        }
    }

    double y_of(LaneId id, int row) {
        if (!tops_.contains(id)) return bottom_;
        if (viewport_.is_compact || row < 0) return tops_[id] + height_of(id) / 2.0;
        return tops_[id] + rows_top(id) + (row + 0.5) * row_height;
    }

    void draw_critical_step(const Arrow& step) {
        if (!tops_.contains(step.from) || !tops_.contains(step.to)) return;
        const double share =
            static_cast<double>(step.sent - viewport_.range.begin) / static_cast<double>(viewport_.range.length());
        const auto [upper, lower] = std::minmax(tops_[step.from], tops_[step.to]);
        put_rectangle(left_ + width_ * share - 0.75, upper, 1.5, lower - upper + lane_padding, R"(class="critical")");
    }

    // The more there are, the fainter.
    void draw_arrows(const std::vector<ArrowLine>& arrows, bool are_thinned) {
        const double opacity = 8 / std::sqrt(static_cast<double>(arrows.size()) + 1);
        put(R"(<g opacity="{:.2f}">)", std::clamp(opacity, 0.2, are_thinned ? 0.4 : 0.85));
        for (const ArrowLine& line : arrows) {
            put(R"(<path class="arrow" d="M{:.1f} {:g}L{:.1f} {:g}"/>)", x_of(line.from_column),
                y_of(line.arrow.from, line.from_row), x_of(line.to_column), y_of(line.arrow.to, line.to_row));
        }
        put("</g>");
    }

    // A bar for the mean of each of its steps of time, from zero or from its least.
    void draw_counter(const analysis::CounterTotals& counter) {
        const auto least = static_cast<double>(counter.least), most = static_cast<double>(counter.most),
                   floor = std::min(least, 0.0);
        const std::string label = fmt::format("{}{}: {:g} to {:g}", counter.name,
                                              counter.owner == "all" ? "" : " of " + counter.owner, least, most);
        put(R"(<text x="{:g}" y="{}">{}</text>)", left_, bottom_ + legend_line - 4, fitted(label, width_).first);
        bottom_ += legend_line + counter_height;
        put_rectangle(left_, bottom_ - counter_height, width_, counter_height, R"(class="panel")");
        const Interval range = viewport_.range;
        const auto x_at = [&](std::size_t step) {
            const Position at =
                std::clamp(index_.position_of(counter.begin_ns + counter.step_ns * step), range.begin, range.end);
            return left_ + width_ * static_cast<double>(at - range.begin) / static_cast<double>(range.length());
        };
        for (std::size_t step = 0; step < counter.course.size(); ++step) {
            const double share = (counter.course[step].value_or(floor) - floor) / (most - floor);
            if (share > 0)
                put_rectangle(x_at(step), bottom_ - counter_height * share, x_at(step + 1) - x_at(step),
                              counter_height * share, R"(class="plot")");
        }
    }

    // Returns where the picture ends.
    int draw_legend(const Scene& scene) {
        double x = left_;
        int y = bottom_ + 10;
        const auto add = [&](std::string_view name, std::string_view look) {
            const std::pair<std::string, std::size_t> text = fitted(name, 240);
            const double width = 28 + static_cast<double>(text.second) * letter_width;
            if (x + width > picture_width) {
                x = left_;
                y += legend_line;
            }
            put_rectangle(x, y, 10, 10, look);
            put(R"(<text x="{:g}" y="{}">{}</text>)", x + 14, y + 9, text.first);
            x += width;
        };
        for (const LabelId label : scene.legend) add(index_.labels[label].text, fill(label));
        if (has_waits_) add("waiting", fmt::format(R"(fill="{}")", palette[waiting_color]));
        if (!viewport_.is_compact && index_.insights && index_.insights->has_critical_path)
            add("critical path", R"(class="critical")");
        if (has_losses_) add("events are missing", R"(class="loss")");
        return y + 10 + margin;
    }

    const Index& index_;
    Viewport viewport_;
    std::size_t lanes_left_out_ = 0;
    double left_ = 0, width_ = 0;
    std::map<LaneId, int> tops_;
    int bottom_ = top;
    bool has_losses_ = false, has_waits_ = false;
    std::string body_;
};

}  // namespace

std::string draw_svg(const Index& index, std::string_view title, std::span<const analysis::CounterTotals> counters) {
    return Picture{index}.draw(title, counters);
}

}  // namespace weft::viewer
