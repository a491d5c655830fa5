// The agents' forms, built from the settings that the server lists.
import { button, checkbox, field, numberInput, select } from "./controls.js";
import { byId, h, put } from "./dom.js";

const SCHEDULES = ["0.1", "linear(1, 0.1, 5000, step)", "harmonic(1, 0, 30, visit)", "exponential(1, 0.05, 100, episode)"];
const FIRST_SHOWN = ["features", "learning_rate", "exploration", "epsilon", "policy"];

const written = (value) => (typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? ""));
const named = (names) => Object.fromEntries(names.map((name) => [name, name]));
const defaults = (form) => Object.fromEntries(form.fields.map((each) => [each.name, each.default]));

/** A number or a table where the text is one, and else the text, which the server reads. Nothing means the default. */
function read(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text.trim() || undefined;
  }
}

function control(form, value, set) {
  if (form.ways) return explorationControl(form, value, set);
  if (form.choices) return field(form.title, select(named(form.choices), written(value), set), { inline: true, about: form.about });
  if (typeof form.default === "boolean") return checkbox(form.title, value, set);
  const attributes = { type: "text", value: written(value), placeholder: written(form.default) || "automatic", spellcheck: false };
  const input = h("input", { ...attributes, list: form.scheduled ? "schedules" : null, onchange: () => set(read(input.value)) });
  return field(form.title, input, { inline: written(value).length < 12 && form.name !== "features", about: form.about });
}

/** A way of exploring is told by the name of its first setting, and the later ways are the more particular. */
function explorationControl(form, value, set) {
  const ways = [...(form.default ? [] : [{ title: "Automatic", fields: [] }]), ...form.ways];
  const fields = h("div", { class: "stack" });
  const show = (way, settings) => {
    const change = (name) => (entry) => set((settings = { ...settings, [name]: entry ?? defaults(way)[name] }));
    put(fields, way.fields.map((each) => control(each, settings[each.name] ?? each.default, change(each.name))));
    fields.hidden = !way.fields.length;
  };
  const current = ways.findLast((way) => value?.[way.fields[0]?.name] !== undefined) ?? ways[0];
  show(current, value ?? {});
  const chooser = select(named(ways.map((way) => way.title)), current.title, (chosen) => {
    const way = ways.find((each) => each.title === chosen);
    show(way, defaults(way));
    set(way.fields.length ? defaults(way) : undefined);
  });
  return [field(form.title, chooser, { inline: true }), fields];
}

export function agentPanel(session, catalog) {
  const { setup } = session;
  let built = null;
  const replace = (at, agent) => session.update({ agents: setup.agents.with(at, agent) });

  function agentForm(agent, at) {
    const form = catalog.agents[agent.name] ?? { fields: [] };
    const set = (name) => (value) => {
      replace(at, { name: agent.name, settings: { ...setup.agents[at].settings, [name]: value } });
      built[0] = setup.agents; // the form already shows this, and building it anew would lose the focus
    };
    const controls = (first) =>
      form.fields.filter(({ name }) => (FIRST_SHOWN.includes(name) || name in agent.settings) === first).map((each) => control(each, agent.settings[each.name] ?? each.default, set(each.name)));
    const chooser = select(named(Object.keys(catalog.agents)), agent.name, (name) => replace(at, { name, settings: {} }), {
      id: `agent-${at}`, class: "grow", "aria-label": at ? "Rival" : "Agent", title: form.about,
    });
    const remove = button("✕", () => session.update({ agents: setup.agents.slice(0, 1) }), { class: "quiet", "aria-label": "Remove the rival" });
    return h(
      "div",
      { class: `stack agent agent-${at}` },
      h("div", { class: "row" }, h("span", { class: "key" }), chooser, at > 0 && remove),
      setup.agents.length === 1 && h("p", { class: "muted small" }, form.about),
      controls(true),
      controls(false).length > 0 && h("details", {}, h("summary", {}, "More settings"), h("div", { class: "stack" }, controls(false))),
    );
  }

  const seedField = () => {
    const attributes = { min: 0, max: 2 ** 31, step: 1, "aria-label": "Seed", style: { width: "3.2rem" } };
    return h("label", { class: "row" }, "Seed", numberInput(setup.seed, (seed) => session.update({ seed }), attributes));
  };
  const addAgent = () => session.update({ agents: [setup.agents[0], { name: "sarsa", settings: {} }], optimum: false });
  return () => {
    if (built?.[0] === setup.agents && built[1] === setup.world.name) return;
    built = [setup.agents, setup.world.name];
    const focused = document.activeElement.id;
    put(
      byId("agents"),
      h("div", { class: "row" }, checkbox("Show optimum", setup.optimum, (optimum) => session.adjust({ optimum })), h("span", { class: "spacer" }), seedField()),
      setup.agents.map(agentForm),
      setup.agents.length === 1 && button("Race a second agent", addAgent),
      h("datalist", { id: "schedules" }, SCHEDULES.map((value) => h("option", { value }))),
    );
    if (focused.startsWith("agent-")) byId(focused)?.focus();
  };
}
