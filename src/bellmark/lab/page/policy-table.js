// A model that has no board, as a policy table.
import { css, inkOn, valueColours } from "./colours.js";
import { button } from "./controls.js";
import { h, put } from "./dom.js";
import { brief, decimalsFor, fixed } from "./numbers.js";

const MOST_COLUMNS = 60;

export class PolicyTable {
  constructor({ point, turnTo }) {
    Object.assign(this, { point, turnTo });
    this.table = h("table");
    this.range = h("span");
    const turn = (name, pages) => button(name, () => this.turn(pages));
    this.pages = h("div", { class: "row pages" }, turn("Earlier", -1), this.range, turn("Later", 1));
    this.element = h("div", { class: "policy-table", tabindex: 0, "aria-label": "Policy table" }, this.table, this.pages);
    this.table.addEventListener("pointerdown", ({ target }) => {
      const row = target.closest("tbody tr");
      if (row) point(row.sectionRowIndex, false);
    });
  }

  turn(pages) {
    const first = this.frame.scene.first + pages * this.frame.scene.page;
    if (first >= 0 && first < this.frame.scene.total) this.turnTo(first);
  }

  draw(frame, layer, { show, place }) {
    this.frame = frame;
    const { scene, actions } = frame;
    const colour = valueColours(frame);
    const number = (value, best) => {
      const style = Number.isNaN(value) ? {} : { background: css(colour(value)), color: inkOn(colour(value)) };
      return h("td", { class: best ? "number best" : "number", style }, fixed(value, decimalsFor(frame.scale)));
    };
    const columns = show === "q" && layer.q ? actions.slice(0, MOST_COLUMNS) : [];
    const visits = show === "visits" && layer.visits;
    const row = (name, at) => {
      const chosen = actions.filter((_, action) => layer.policy?.[at * actions.length + action]);
      const policy = frame.terminal[at] ? "(terminal)" : chosen.slice(0, 3).join(", ") + (chosen.length > 3 ? ", …" : "");
      return h(
        "tr",
        { "aria-selected": at === place, class: at === layer.position ? "here" : null },
        h("th", { scope: "row", title: name }, name),
        h("td", { title: chosen.join(", ") }, layer.wrong?.[at] === 1 && h("span", { class: "wrong" }, "✕ "), layer.switched?.[at] === 1 && h("span", { class: "wrong" }, "● "), policy),
        number(layer.values?.[at] ?? NaN),
        columns.map((_, action) => number(layer.q[at * actions.length + action], layer.policy[at * actions.length + action])),
        visits && h("td", { class: "number" }, brief(visits[at])),
      );
    };
    const numeric = [frame.costs ? "Cost" : "Value", ...columns.map((name) => `Q: ${name}`), ...(visits ? ["Visits"] : [])];
    if (columns.length && columns.length < actions.length) numeric.push(`and ${actions.length - columns.length} more actions`);
    const head = h("tr", {}, h("th", {}, "State"), h("th", {}, "Action"), numeric.map((name) => h("th", { class: "number" }, name)));
    put(this.table, h("thead", {}, head), h("tbody", {}, scene.names.map(row)));
    this.pages.hidden = scene.total <= scene.page || !this.turnTo;
    this.range.textContent = `${scene.first + 1} to ${scene.first + scene.names.length} of ${scene.total.toLocaleString("en")}`;
    if (place !== this.place) this.table.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    this.place = place;
  }
}
