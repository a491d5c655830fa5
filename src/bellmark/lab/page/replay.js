// The player inside an exported file.
import { button, iconButton, showPlaying } from "./controls.js";
import { byId, h, put } from "./dom.js";
import { View } from "./view.js";
import { unpack } from "./wire.js";

const { title, options, frames } = JSON.parse(byId("recording").textContent);
const slider = h("input", { type: "range", class: "grow", style: { marginInline: ".5rem" }, min: 0, max: frames.length - 1, value: 0, "aria-label": "Frame", oninput: draw });
const counter = h("span", { class: "muted" });
const play = button("", toggle, { class: "primary toggle" });
const view = new View({ show: (show) => draw(Object.assign(options, { show })), point() {} });
let timer = null;

function draw() {
  counter.textContent = `${slider.valueAsNumber + 1} of ${frames.length}`;
  showPlaying(play, timer !== null);
  view.draw(unpack(frames[slider.value]), options);
}

function move(by) {
  slider.valueAsNumber += by;
  if (timer !== null && slider.value === slider.max) toggle();
  draw();
}

function toggle() {
  clearInterval(timer);
  if (timer === null && slider.value === slider.max) slider.value = 0;
  timer = timer === null ? setInterval(() => move(1), frames.length > 60 ? 120 : 500) : null;
  draw();
}

addEventListener("keydown", ({ key, target }) => {
  const by = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }[key];
  if (by && target !== slider) move(by);
});
byId("world-title").textContent = title;
put(byId("transport"), play, iconButton("back", "Back", () => move(-1)), iconButton("next", "Step", () => move(1)), slider, counter);
draw();
