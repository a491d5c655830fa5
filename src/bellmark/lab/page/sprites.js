// What a world has besides its cells: wind, cats, cheese and the mouse.
import { h, svg } from "./dom.js";
import { START } from "./drawing.js";
import { SMALLEST_WRITTEN_IN } from "./labels.js";

const dot = (cx, cy, r, fill) => svg("circle", { cx, cy, r, fill, stroke: "none" });
const shape = (d, fill) => svg("path", { d, fill });

const FIGURES = {
  mouse: () => [
    shape("M10 5a8 8 0 1 0 0 16h20a8 8 0 1 0-7-12h-6a8 8 0 0 0-7-4z", "#d9dde4"),
    dot(10, 13, 4.6, "#f2a9bd"), dot(30, 13, 4.6, "#f2a9bd"),
    shape("M20 12c7 0 10 5 10 10s-6 13-10 13-10-8-10-13 3-10 10-10z", "#f4f6f9"),
    dot(16, 23, 1.6, "#16202e"), dot(24, 23, 1.6, "#16202e"), dot(20, 31, 2, "#d6517c"),
  ],
  cat: () => [
    shape("M6 4l9 7h10l9-7 1 18c0 9-7 14-15 14S5 31 5 22z", "#e8862a"),
    dot(14, 21, 2.3, "#16202e"), dot(26, 21, 2.3, "#16202e"),
    shape("M18 26h4l-2 2.5zM1 25l10 2M2 32l9-2M39 25l-10 2M38 32l-9-2", "#16202e"),
  ],
  cheese: () => [
    shape("M6 19L25 9c5 2 8 5 9 10v12H6z", "#ffd23f"), shape("M6 19h28", "none"),
    dot(13, 25, 2.3, "#d99a00"), dot(22, 27, 1.7, "#d99a00"), dot(28, 23.5, 2, "#d99a00"),
  ],
};

export const figure = (name) =>
  svg("svg", { viewBox: "0 0 40 40", stroke: "#16202e", "stroke-linejoin": "round", role: "img", "aria-label": name }, FIGURES[name]());

export function sprites({ scene, cell, rows, columns, signs }) {
  const at = (column, row) => ({ left: `${column * cell}px`, top: `${row * cell}px` });
  const stand = (name) => (place) => h("div", { class: "piece figure", style: at(place % columns, Math.floor(place / columns)) }, figure(name));
  const start = cell < SMALLEST_WRITTEN_IN ? signs.indexOf(START) : -1;
  return [
    start >= 0 && h("div", { class: "start", style: at((start % columns) + 0.5, Math.floor(start / columns) + 0.5) }, START),
    scene.wind?.map((strength, column) => strength > 0 && h("div", { class: "wind", style: at(column, rows) }, `wind ${"↑".repeat(strength)}`)),
    scene.cheese?.map(stand("cheese")),
    scene.cats?.map(stand("cat")),
  ];
}
