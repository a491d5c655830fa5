// One board: its picture, its labels, the cursor and the agent, fitted into the room that it is given.
import { SMALLEST_DRAWN, paint } from "./canvas.js";
import { palette, valueColours, visitColours } from "./colours.js";
import { h, put, rem } from "./dom.js";
import { readMap } from "./drawing.js";
import { SMALLEST_WRITTEN_IN, isLabelled, labels } from "./labels.js";
import { decimalsFor } from "./numbers.js";
import { figure, sprites } from "./sprites.js";
import { isDark } from "./theme.js";

export class Board {
  /** `point(place, dragging)` hears of each cell that is pressed or dragged over. */
  constructor({ point }) {
    this.canvas = h("canvas");
    this.labels = h("div");
    this.sprites = h("div");
    this.cursor = h("div", { class: "cursor" });
    this.piece = h("div");
    const attributes = { class: "board", tabindex: 0, role: "application", "aria-label": "Board: use the arrow keys" };
    this.element = h("div", attributes, this.canvas, this.labels, this.sprites, this.cursor, this.piece);
    this.element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.element.setPointerCapture(event.pointerId);
      point(this.placeAt(event), false, event.shiftKey);
    });
    this.element.addEventListener("pointermove", (event) => {
      if (this.element.hasPointerCapture(event.pointerId)) point(this.placeAt(event), true);
    });
  }

  placeAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    const { cell, rows, columns } = this.view;
    const index = (offset, count) => Math.min(Math.max(Math.floor(offset / cell), 0), count - 1);
    return index(clientY - top, rows) * columns + index(clientX - left, columns);
  }

  draw(frame, given, { show, place, agent }, room) {
    const map = readMap(frame.scene.map);
    // While a resized drawing waits for its numbers, those of the old size would land in the wrong cells.
    const layer = given.values && given.values.length !== map.signs.length ? {} : { terminal: frame.terminal, ...given };
    if (show !== "policy" && !layer[show]) show = "v";
    const fit = Math.min(room.width / map.columns, room.height / map.rows, 15 * rem());
    const cell = fit < SMALLEST_DRAWN ? fit : Math.floor(fit);
    const picture = layer.token && [layer.token, show, cell, isDark(), devicePixelRatio].join();
    if (picture && picture === this.picture) return;
    this.picture = picture;
    this.view = {
      ...map, layer, show, cell, agent,
      scene: layer.scene ?? frame.scene,
      colours: palette(),
      labelled: isLabelled(show, cell),
      decimals: decimalsFor(frame.scale),
      colour: show === "visits" ? visitColours(layer.visits) : valueColours(frame),
    };
    Object.assign(this.element.style, { width: `${map.columns * cell}px`, height: `${map.rows * cell}px` });
    this.element.style.setProperty("--cell", `${cell}px`);
    paint(this.canvas, this.view);
    put(this.labels, labels(this.view));
    put(this.sprites, sprites(this.view));
    const isMouse = Boolean(frame.scene.cheese);
    this.piece.className = `piece ${isMouse ? "figure" : cell < SMALLEST_WRITTEN_IN ? "speck" : show === "q" ? "dot" : ""}`;
    put(this.piece, isMouse && figure("mouse"));
    this.moveTo(this.piece, layer.position);
    this.moveTo(this.cursor, place);
  }

  moveTo(element, place) {
    const { cell, columns, signs } = this.view;
    element.hidden = !Number.isInteger(place) || place >= signs.length;
    element.dataset.at = `${Math.floor(place / columns)},${place % columns}`;
    element.style.transform = `translate(${(place % columns) * cell}px, ${Math.floor(place / columns) * cell}px)`;
  }
}
