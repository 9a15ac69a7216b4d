// SPDX-License-Identifier: MIT
//
// The parts of a flame graph that are the same in every one.
#pragma once

#include <string_view>

namespace ksr {

// A frame's classes are its kind, a shade that follows from its name, and `inlined` if it is.
inline constexpr std::string_view flame_graph_style = R"(<style>
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1d2127 }
:root { background: #fcfbf9 }
.paper { fill: #fcfbf9 }
#title { font: bold 17px system-ui, sans-serif }
#legend text, #summary, #matched, #reset { font: 13px system-ui, sans-serif; fill: #555c66 }
#reset { fill: #1a5fb4; cursor: pointer; text-decoration: underline }
#search { box-sizing: border-box; width: 100%; height: 26px; padding: 0 8px;
  font: 13px system-ui, sans-serif; border: 1px solid #b9bec6; border-radius: 4px }
#frames g { cursor: pointer }
#frames rect { stroke: #fcfbf9; stroke-width: 0.5 }
#frames text { pointer-events: none; white-space: pre }
#frames g:hover rect { stroke: #1d2127; stroke-width: 1 }
.process rect { fill: #cfd3da }
.user rect { fill: #a5d296 } .user.s1 rect { fill: #b3daa4 } .user.s2 rect { fill: #99ca8d }
.kernel rect { fill: #f6ab62 } .kernel.s1 rect { fill: #f8bb70 } .kernel.s2 rect { fill: #f29c60 }
.module rect { fill: #86b9ea } .module.s1 rect { fill: #97c5ef } .module.s2 rect { fill: #7aaee4 }
.bpf rect { fill: #c4a3e6 } .bpf.s1 rect { fill: #cfb2ec } .bpf.s2 rect { fill: #ba97e0 }
.inlined rect { fill-opacity: 0.42 }
.inlined text, #legend .inlined text { font-style: italic }
#frames .caller { opacity: 0.55 }
#frames .match rect { fill: #e0218a; fill-opacity: 1 }
#frames .match text { fill: #fff }
.hidden { display: none }
</style>
)";

inline constexpr std::string_view flame_graph_script = R"js(<script><![CDATA[
"use strict";
const byId = id => document.getElementById(id);
const graph = byId("frames"), search = byId("search"), details = byId("details");
const { unit, margin, glyph } = graph.dataset, hint = details.textContent;
const frames = new Map([...graph.children].map(node => {
  const [start, count, depth] = node.dataset.at.split(" ").map(Number);
  const [title, box, text] = node.children;
  const name = title.textContent.slice(0, title.textContent.lastIndexOf(" ("));
  return [node, { node, start, count, end: start + count, depth, title, box, text, name }];
}));
const all = [...frames.values()].find(frame => frame.depth === 0);
const share = (count, of) => (100 * count / of.count).toFixed(2) + "%";
let focus = all;

function draw() {
  const width = document.documentElement.getBoundingClientRect().width - 2 * margin;
  for (const frame of frames.values()) {
    const start = Math.max(frame.start, focus.start), end = Math.min(frame.end, focus.end);
    const x = Number(margin) + (start - focus.start) / focus.count * width;
    const size = (end - start) / focus.count * width;
    if (frame.node.classList.toggle("hidden", size < 0.1)) continue;
    frame.node.classList.toggle("caller", frame.depth < focus.depth);
    frame.box.setAttribute("x", x);
    frame.box.setAttribute("width", size);
    frame.text.setAttribute("x", x + 3);
    const room = Math.floor((size - 5) / glyph), letters = [...frame.name];
    frame.text.textContent = letters.length <= room ? frame.name
      : room < 3 ? "" : letters.slice(0, room - 1).join("") + "\u2026";
  }
  byId("reset").classList.toggle("hidden", focus === all);
  highlight();
}

function matcher(text) {
  let pattern = null;
  try { pattern = new RegExp(text); } catch { /* then it is plain text */ }
  // As a pattern, "[xfs]" would match nearly everything.
  if (/^\[.*\]$/.test(text)) pattern = null;
  return name => text !== "" && (name.includes(text) || (pattern !== null && pattern.test(name)));
}

function highlight() {
  const matches = matcher(search.value);
  const found = [...frames.values()].filter(
    frame => frame.node.classList.toggle("match", frame !== all && matches(frame.name)));
  let covered = 0, reached = focus.start;
  for (const frame of found.sort((a, b) => a.start - b.start)) {
    const end = Math.min(frame.end, focus.end);
    covered += Math.max(0, end - Math.max(frame.start, reached));
    reached = Math.max(reached, end);
  }
  byId("matched").textContent = search.value === "" ? ""
    : `${covered} ${unit} match, ${share(covered, focus)}${focus === all ? "" : " of this view"}`;
}

function zoom(frame) {
  focus = frame;
  draw();
}

graph.addEventListener("click", event => zoom(frames.get(event.target.parentNode)));
graph.addEventListener("mouseover", event => {
  const frame = frames.get(event.target.parentNode);
  details.textContent = frame.title.textContent + (focus === all || frame.depth <= focus.depth
    ? "" : `, ${share(frame.count, focus)} of ${focus.name}`);
});
graph.addEventListener("mouseout", () => { details.textContent = hint; });
byId("reset").addEventListener("click", () => zoom(all));
search.addEventListener("input", highlight);
addEventListener("keydown", event => {
  if (event.key === "Escape") {
    search.value = "";
    search.blur();
    zoom(all);
  } else if (event.key === "f" ? event.ctrlKey || event.metaKey
    : event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("resize", draw);
addEventListener("scroll", () => byId("header").setAttribute("transform", `translate(0 ${scrollY})`));

document.documentElement.setAttribute("width", "100%");
document.documentElement.removeAttribute("viewBox");
byId("controls").classList.remove("hidden");
details.classList.remove("hidden");
draw();
// Deep stacks would leave the root below the window.
scrollTo(0, document.documentElement.getBoundingClientRect().height);
]]></script>
)js";

} // namespace ksr
