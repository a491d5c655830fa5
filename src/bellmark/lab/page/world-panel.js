// Choosing a world, and setting its parameters.
import { field, numberInput, select } from "./controls.js";
import { byId, h, put } from "./dom.js";
import { LAST_STEP } from "./setup.js";

export const worldTitle = ({ name }, catalog) => (name === "map" ? "Your map" : (name === "given" && catalog.given) || name);

function paramControl(form, value, turn) {
  if (form.choices) {
    const control = select(Object.fromEntries(form.choices.map((choice) => [choice, choice])), value, turn);
    return { element: field(form.title, control, { inline: true }), inputs: [control] };
  }
  const step = form.whole ? 1 : "any";
  const number = numberInput(value, turn, { min: form.ge, max: form.le, step, "aria-label": form.title });
  if (form.whole && form.name !== "size") return { element: field(form.title, number, { inline: true }), inputs: [number] };
  // A parameter with no limits of its own slides over a few times the size that it began with.
  const reach = Math.abs(value) > 0.2 ? Math.max(5, Math.ceil(2 * Math.abs(value))) : 1;
  const range = { min: form.ge ?? -reach, max: form.le ?? reach, step: form.whole ? 1 : reach > 1 && !form.le ? 0.1 : 0.01 };
  const slider = h("input", { type: "range", ...range, value, "aria-label": `${form.title} slider` });
  slider.addEventListener("input", () => turn((number.value = slider.valueAsNumber)));
  return { element: h("div", { class: "param" }, h("span", {}, form.title), number, slider), inputs: [number, slider] };
}

export function worldPanel(session, catalog) {
  const { setup } = session;
  const names = [...Object.keys(catalog.worlds), ...(catalog.opening.name === "given" ? ["given"] : []), "map"];
  let ownMap = catalog.opening.name === "map" ? catalog.opening : { name: "map", map: ". . . . +1\n. . . . .\n. . . . .\nS . . . .\n" };
  const choose = (name) => session.update({ world: name === "map" ? ownMap : { name }, step: 0, place: null, focus: null, preset: "" });
  const chooser = select(Object.fromEntries(names.map((name) => [name, worldTitle({ name }, catalog)])), "", choose, { "aria-label": "World", class: "grow" });
  const about = h("p", { class: "muted small" });
  const list = h("div", { class: "stack" });
  const rules = h("details", {}, h("summary", {}, "Rules"), list);
  put(byId("world"), h("div", { class: "row" }, h("h2", {}, "World"), chooser), about, rules);

  const turn = (name) => (value) => {
    const step = session.frame?.last && setup.step ? LAST_STEP : setup.step; // what had converged stays converged
    session.update({ world: { ...setup.world, dials: { ...setup.world.dials, [name]: value } }, step });
  };
  let [controls, built, mode] = [{}, null, null];
  return () => {
    const { world } = setup;
    if (world.name === "map") ownMap = world;
    chooser.value = world.name;
    about.textContent = catalog.worlds[world.name] ?? "";
    about.hidden = setup.mode !== "plan" || !about.textContent;
    if (mode !== setup.mode) rules.open = (mode = setup.mode) !== "learn";
    const values = { ...session.frame?.dials, ...world.dials };
    // After a refusal there may be no frame, and the control that caused it must still be there to turn back.
    const shown = Object.keys(session.error ? values : (session.frame?.dials ?? {})).filter((name) => catalog.dials[name]);
    if (built !== String([session.frame?.world.name, shown])) {
      built = String([session.frame?.world.name, shown]);
      controls = Object.fromEntries(shown.map((name) => [name, paramControl(catalog.dials[name], values[name], turn(name))]));
      put(list, Object.values(controls).map((each) => each.element));
    }
    for (const name of shown) {
      for (const input of controls[name].inputs) if (input !== document.activeElement) input.value = values[name];
    }
  };
}
