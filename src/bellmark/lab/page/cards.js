// The cards in the middle of the page: one for a plan, or one per agent and one for the optimum.
import { Board } from "./board.js";
import { SMALLEST_DRAWN } from "./canvas.js";
import { h, put, rem } from "./dom.js";
import { readMap } from "./drawing.js";
import { PolicyTable } from "./policy-table.js";

class Card {
  constructor(kind, listeners) {
    this.kind = kind;
    this.content = kind === "table" ? new PolicyTable(listeners) : new Board(listeners);
    this.head = h("div", { class: "head" });
    this.room = h("div", { class: "room" }, this.content.element);
    this.element = h("section", {}, this.head, this.room);
  }

  write(layer, agent) {
    this.element.className = `card board-card agent-${agent ?? "none"}`;
    const facts = Object.entries(layer.facts ?? {}).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
    put(
      this.head,
      h("h2", {}, agent !== null && h("span", { class: "key" }), layer.title),
      layer.note && h("span", { class: "muted" }, layer.note),
      h("dl", { class: "facts" }, facts),
    );
  }
}

export class Cards {
  constructor(element, listeners) {
    Object.assign(this, { element, listeners, cards: [] });
  }

  draw(frame, { show, place, optimum }) {
    const layers = [...frame.boards, ...(optimum && frame.optimum ? [frame.optimum] : [])];
    const { kind } = frame.scene;
    if (this.cards.length !== layers.length || this.cards[0].kind !== kind) {
      this.cards = layers.map(() => new Card(kind, this.listeners));
      put(this.element, this.cards.map((card) => card.element));
    }
    const alongside = layers.length > 1 && (kind === "table" || this.fitsBetterAlongside(readMap(frame.scene.map), layers));
    this.element.className = alongside ? "columns" : "";
    this.element.style.gridTemplate = alongside ? `1fr / repeat(${layers.length}, minmax(0, 1fr))` : `repeat(${layers.length}, minmax(0, 1fr)) / 100%`;

    const agents = layers.map((layer, at) => (layer.agent ? at : null));
    this.cards.forEach((card, at) => card.write(layers[at], agents[at]));
    const margin = frame.scene.wind?.length ? 2 * rem() : 0;
    const room = {
      width: Math.min(...this.cards.map((card) => card.room.clientWidth)),
      height: Math.max(Math.min(...this.cards.map((card) => card.room.clientHeight)) - margin, 1),
    };
    this.cards.forEach((card, at) => card.content.draw(frame, layers[at], { show, place, agent: agents[at] }, room));
  }

  get tooSmallForArrows() {
    return this.cards[0].content.view?.cell < SMALLEST_DRAWN;
  }

  fitsBetterAlongside({ rows, columns }, { length }) {
    const { clientWidth: width, clientHeight: height } = this.element;
    const [sides, text] = [2.2 * rem(), 4 * rem()];
    const alongside = Math.min((width / length - sides) / columns, (height - 1.5 * text) / rows);
    return alongside >= Math.min((width - sides) / columns, (height / length - text) / rows);
  }
}
