// Drawing: the brushes, the size, and maps as files and as text.
import { ask } from "./api.js";
import { css, palette } from "./colours.js";
import { button, field, numberInput, segments } from "./controls.js";
import { byId, download, h, put } from "./dom.js";
import { FLOOR, START, WALL, exitSign, painted, readMap, resized, stroke } from "./drawing.js";

export class Editor {
  #brush = "wall";
  #pays = { goal: 100, pit: -100 };
  #stroke = null;
  #sketch = null;

  constructor(session, catalog) {
    Object.assign(this, { session, catalog });
    this.swatches = { wall: h("span", { class: "swatch" }), floor: h("span", { class: "swatch" }), goal: h("span", { class: "swatch" }), pit: h("span", { class: "swatch" }) };
    const names = { wall: "Wall", floor: "Floor", start: "Start", goal: "Goal", pit: "Pit" };
    const brushes = h("div", { class: "segments", role: "group", "aria-label": "Brush" });
    const choices = Object.entries(names).map(([brush, name]) => [brush, [this.swatches[brush], name]]);
    this.markBrush = segments(brushes, Object.fromEntries(choices), (brush) => this.#take(brush));
    this.pay = numberInput(100, (pay) => (this.#pays[this.#brush] = pay), { "aria-label": "Exit pays", style: { width: "4.6rem" } });
    this.payField = h("label", { class: "row" }, "pays", this.pay);
    this.tools = h("div", { class: "row" }, brushes, this.payField);
    this.fixed = h("p", { class: "muted" }, "This world is not a map, so it cannot be painted. Its rules can be changed.");
    this.toolbar = [this.tools, this.fixed];

    const side = () => numberInput(1, () => this.#resize(), { min: 1, max: catalog.limits.side, step: 1 });
    [this.rows, this.columns] = [side(), side()];
    const file = h("input", { type: "file", accept: ".txt,.map", hidden: "", onchange: () => this.#open(file) });
    this.text = h("textarea", { "aria-label": "Map as text", spellcheck: false, onchange: () => this.#adopt(this.#world(this.text.value)) });
    this.fault = h("p", { class: "banner error small", role: "alert", hidden: "" });
    this.source = h("details", { ontoggle: () => this.draw() }, h("summary", {}, "Map as text"), this.text);
    this.size = h("div", { class: "pair" }, field("Rows", this.rows), field("Columns", this.columns));
    this.save = button("Download", () => download("map.txt", this.map, "text/plain"));
    put(byId("editor"), h("h2", {}, "Map"), this.size, h("div", { class: "pair" }, button("Open…", () => file.click()), this.save), file, this.fault, this.source);
    this.#take("wall");
  }

  /** The drawing in hand, for as long as the server has not answered for it. */
  get sketch() {
    const { setup, frame } = this.session;
    return setup.world.map === this.#sketch && frame.world.map !== this.#sketch ? this.#sketch : null;
  }

  get map() {
    return this.sketch ?? this.session.frame.scene.map;
  }

  get editable() {
    return Boolean(this.session.frame?.scene.editable);
  }

  /** Paint at `place`. A stroke that begins on a cell of the brush's own kind rubs out. */
  paint(place, dragging) {
    const { signs, columns } = readMap(this.map);
    const sign = { wall: WALL, floor: FLOOR, start: START }[this.#brush] ?? exitSign(this.#pays[this.#brush]);
    if (!dragging) this.#stroke = { sign: signs[place] === sign && sign !== START ? FLOOR : sign, place };
    if (!this.#stroke || (dragging && place === this.#stroke.place)) return;
    const places = dragging ? stroke(this.#stroke.place, place, columns) : [place];
    this.#stroke.place = place;
    this.#change(painted(this.map, places, this.#stroke.sign), place);
  }

  #take(brush) {
    this.markBrush((this.#brush = brush));
    this.payField.hidden = !(brush in this.#pays);
    this.pay.value = this.#pays[brush] ?? 0;
  }

  /** A map has no sign for a cliff or for wind, so a drawing of such a world keeps the world's name. */
  #world(map, keepsTerrain = true) {
    const { setup, frame } = this.session;
    if (keepsTerrain && frame?.scene.terrain && frame.world.name === setup.world.name) return { ...setup.world, map };
    return { name: "map", map, dials: setup.world.name === "map" ? setup.world.dials : frame?.scene.editable ? frame.rules : {} };
  }

  #change(map, place) {
    this.#sketch = map;
    this.fault.hidden = true;
    this.session.update({ world: this.#world(map), place, step: 0, preset: "" });
    // A quick answer is drawn once, with its numbers. A slow one must not hold up the brush.
    setTimeout(() => this.sketch === map && this.session.adjust({}), 50);
  }

  #resize() {
    if (this.rows.validity.valid && this.columns.validity.valid) {
      this.#change(resized(this.map, this.rows.valueAsNumber, this.columns.valueAsNumber), null);
    }
  }

  async #open(input) {
    const [file] = input.files;
    const text = file.size <= this.catalog.limits.bytes && (await file.text());
    input.value = "";
    if (text === false) this.#refuse(`${file.name} is larger than the lab's ${this.catalog.limits.bytes.toLocaleString("en")} bytes.`);
    else this.#adopt(this.#world(text, false));
  }

  /** Text replaces the drawing only once the server has taken it. Until then it stays in the box, to be mended. */
  #adopt(world) {
    this.session.queue(async () => {
      try {
        await ask("plan", { world });
        this.fault.hidden = true;
        this.session.update({ world, place: null, step: 0, preset: "" });
      } catch (error) {
        this.#refuse(error.message);
        this.text.value = world.map;
        this.source.open = true;
      }
    });
  }

  #refuse(message) {
    Object.assign(this.fault, { textContent: message, hidden: false });
  }

  draw() {
    const { editable } = this;
    this.tools.hidden = this.size.hidden = !editable;
    this.save.disabled = !editable || this.session.frame.scene.terrain;
    this.fixed.hidden = editable;
    const { values, wall } = palette();
    for (const [name, colour] of Object.entries({ wall, floor: values[2], goal: values[4], pit: values[0] })) this.swatches[name].style.background = css(colour);
    const show = (input, value) => input !== document.activeElement && (input.value = value);
    if (this.source.open && this.fault.hidden) show(this.text, editable ? this.map : (this.session.setup.world.map ?? ""));
    if (editable) {
      show(this.rows, readMap(this.map).rows);
      show(this.columns, readMap(this.map).columns);
    }
  }
}
