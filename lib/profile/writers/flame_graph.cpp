// SPDX-License-Identifier: MIT
//
// The picture is whole without its script, as a viewer or an <img> shows it. The script makes it
// fill the window, and adds zoom and search.
#include "base/checksum.hpp"
#include "base/escape.hpp"
#include "profile/writers/flame_graph_page.hpp"
#include "profile/writers/labels.hpp"
#include "profile/writers/writers.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace ksr {
namespace {

// In pixels.
constexpr double page_width = 1200;
constexpr double margin = 12;
constexpr double header_height = 84;
constexpr double row_height = 17;
constexpr double glyph_width = 7.25;

// Browsers slow down with more. The narrowest are left out.
constexpr size_t most_boxes = 20000;

constexpr std::array kind_classes{"process", "user", "kernel", "module", "bpf"};
constexpr std::array kind_names{"process", "user", "kernel", "module", "BPF"};

struct Box {
    const Labels::Label *label;
    uint32_t depth;
    uint64_t start;
    uint64_t count;
};

// Each box is a run of sorted stacks that agree up to its depth.
class Layout {
public:
    explicit Layout(const Labels &labels) {
        const StackCounts stacks = labels.sorted_stacks(Labels::Runs::joined);
        Frames previous;
        for (const StackCounts::Stack &stack : stacks.all()) {
            const Frames frames = stack.frames();
            close_above(std::ranges::mismatch(frames, previous).in1 - frames.begin());
            for (uint32_t depth = open_.size(); depth < frames.size(); ++depth)
                open_.push_back({&labels.all()[frames[depth]], depth + 1, position_});
            position_ += stack.count;
            previous = frames;
        }
        close_above(0);
        if (boxes_.size() > most_boxes)
            drop_narrowest();
    }

    const std::vector<Box> &boxes() const { return boxes_; }
    // Boxes with this count or less are left out.
    uint64_t cutoff() const { return cutoff_; }

private:
    void close_above(size_t depth) {
        for (; open_.size() > depth; open_.pop_back()) {
            Box &box = open_.back();
            if ((box.count = position_ - box.start) > cutoff_)
                boxes_.push_back(box);
            if (boxes_.size() > 2 * most_boxes)
                drop_narrowest();
        }
    }

    void drop_narrowest() {
        std::ranges::nth_element(boxes_, boxes_.begin() + most_boxes, std::greater(), &Box::count);
        cutoff_ = boxes_[most_boxes].count;
        std::erase_if(boxes_, [&](const Box &box) { return box.count <= cutoff_; });
    }

    std::vector<Box> open_;
    std::vector<Box> boxes_;
    uint64_t position_ = 0;
    uint64_t cutoff_ = 0;
};

// The text must be printable already.
std::string xml_escaped(std::string_view text) {
    std::string escaped;
    for (size_t i = 0; i < text.size(); ++i) {
        if (const std::string_view next = text.substr(i, 3); next == "\uFFFE" || next == "\uFFFF") {
            escaped += "\uFFFD"; // XML allows neither
            i += 2;
        } else if (std::string_view("&<>\"").find(text[i]) != std::string_view::npos) {
            escaped += "&#" + std::to_string(text[i]) + ";";
        } else {
            escaped += text[i];
        }
    }
    return escaped;
}

std::string fitted(const std::string &name, double width) {
    const size_t room = std::max(0.0, (width - 5) / glyph_width);
    if (name.size() <= room)
        return name;
    if (room < 3)
        return "";
    size_t end = room - 1;
    while (end > 0 && (name[end] & 0xc0) == 0x80) // inside a character
        --end;
    return name.substr(0, end) + "\u2026";
}

std::string decimal(double value, int places) {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.*f", places, value);
    return digits.data();
}

std::string attribute(const char *name, double value) {
    return std::string(" ") + name + "=\"" + decimal(value, value == uint64_t(value) ? 0 : 2) + '"';
}

std::string at(double x, double y) {
    return attribute("x", x) + attribute("y", y);
}

std::string legend(const std::vector<Box> &boxes) {
    std::string text;
    double x = margin;
    const auto add = [&](const std::string &classes, std::string_view name, auto applies) {
        if (std::ranges::none_of(boxes, applies, &Box::label))
            return;
        text += "<g class=\"" + classes + "\"><rect" + at(x, 41) +
                R"( width="12" height="12" rx="2"/><text)" + at(x + 17, 52) + ">" +
                std::string(name) + "</text></g>";
        x += 36 + glyph_width * name.size();
    };
    for (size_t kind = 0; kind < kind_names.size(); ++kind)
        add(kind_classes[kind], kind_names[kind],
            [&](const Labels::Label *label) { return label->function->kind == FrameKind(kind); });
    add("kernel inlined", "inlined", [](const Labels::Label *label) { return label->is_inlined; });
    return "<g id=\"legend\">" + text + "</g>\n";
}

void put_header(Output &output, const Profile &profile, std::string_view title,
                const Layout &layout) {
    std::string summary = std::to_string(profile.stacks.total()) + " " + profile.unit.name;
    if (!profile.event.empty())
        summary += " of " + profile.event;
    if (!profile.release.empty())
        summary += ", Linux " + profile.release;
    if (layout.cutoff() != 0)
        summary += "; frames with " + std::to_string(layout.cutoff()) + " or fewer are not drawn";
    output.put(R"(<g id="header"><rect class="paper" width="100%")" +
               attribute("height", header_height - 2) + "/>\n<text" + at(margin, 27) +
               "><tspan id=\"title\">" + xml_escaped(printable(title)) +
               R"(</tspan><tspan id="summary" dx="14">)" + xml_escaped(printable(summary)) +
               "</tspan></text>\n" + legend(layout.boxes()) +
               R"(<text id="details" class="hidden")" + at(margin, 74) +
               R"svg(>Click a frame to zoom. Type / to search, and Esc to start again.</text>
<svg id="controls" class="hidden" x="100%" overflow="visible">
<foreignObject x="-272" y="8" width="260" height="28"><input xmlns="http://www.w3.org/1999/xhtml"
 id="search" type="search" placeholder="Search: text or regular expression" aria-label="Search"/>
</foreignObject>
<text id="matched" x="-12" y="52" text-anchor="end"/>
<text id="reset" x="-12" y="74" text-anchor="end">Reset zoom</text>
</svg></g>
)svg");
}

void put_box(Output &output, const Profile &profile, const Box &box, double y) {
    const auto &[text, function, is_inlined] = *box.label;
    const std::string name = printable(function->label());
    const double total = profile.stacks.total(), scale = (page_width - 2 * margin) / total;
    const double x = margin + box.start * scale, width = box.count * scale;
    output.put(std::string("<g class=\"") + kind_classes[size_t(function->kind)] + " s" +
               std::to_string(checksum(name) % 3) + (is_inlined ? " inlined" : "") +
               "\" data-at=\"" + std::to_string(box.start) + " " + std::to_string(box.count) + " " +
               std::to_string(box.depth) + "\"><title>" + xml_escaped(name) + " (" +
               (is_inlined ? "inlined, " : "") + std::to_string(box.count) + " " +
               xml_escaped(printable(profile.unit.name)) + ", " +
               decimal(100 * (box.count / total), 2) + "%)</title><rect" + at(x, y) +
               attribute("width", width) + attribute("height", row_height - 0.5) +
               " rx=\"2\"/><text" + at(x + 3, y + 12.5) + ">" + xml_escaped(fitted(name, width)) +
               "</text></g>\n");
}

} // namespace

void put_flame_graph(Output &output, const Profile &profile, std::string_view title) {
    const Labels labels(profile, [](const Function &function, bool is_inlined) {
        return function.label() + '\0' + kind_classes[size_t(function.kind)] + char(is_inlined);
    });
    const Layout layout(labels);
    uint32_t deepest = 0;
    for (const Box &box : layout.boxes())
        deepest = std::max(deepest, box.depth);
    const double root_y = header_height + deepest * row_height;
    const double height = root_y + row_height + margin;

    output.put("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<svg xmlns=\"http://www.w3.org/2000/svg\"" +
               attribute("width", page_width) + attribute("height", height) + " viewBox=\"0 0 " +
               decimal(page_width, 0) + " " + decimal(height, 0) + "\">\n");
    output.put(flame_graph_style);
    output.put(R"(<rect class="paper" width="100%" height="100%"/><g id="frames" data-unit=")" +
               xml_escaped(printable(profile.unit.name)) + '"' + attribute("data-margin", margin) +
               attribute("data-glyph", glyph_width) + ">\n");
    const Function all{FrameKind::process, "all"};
    const Labels::Label root{"", &all, false};
    put_box(output, profile, {&root, 0, 0, profile.stacks.total()}, root_y);
    for (const Box &box : layout.boxes())
        put_box(output, profile, box, root_y - box.depth * row_height);
    output.put("</g>\n");
    put_header(output, profile, title, layout);
    output.put(flame_graph_script);
    output.put("</svg>\n");
}

} // namespace ksr
