// The lab: its parts, and how they are wired together.
import { agentPanel } from "./agent-panel.js";
import { ask } from "./api.js";
import { segments } from "./controls.js";
import { byId, h, put } from "./dom.js";
import { Editor } from "./editor.js";
import { exportReplay } from "./export.js";
import { listenToKeys } from "./keys.js";
import { Planner } from "./planner.js";
import { Session } from "./session.js";
import { completed, readAddress, writeAddress } from "./setup.js";
import { watchStatus } from "./status.js";
import { Trainer } from "./trainer.js";
import { View } from "./view.js";
import { worldPanel, worldTitle } from "./world-panel.js";

function banner(id, text) {
  if (byId(id).textContent !== text) Object.assign(byId(id), { textContent: text, hidden: !text });
}

const catalog = await ask("catalog").catch((error) => {
  banner("error", error.message);
  throw error;
});
// A link may hold any name, even "constructor".
for (const name of ["worlds", "dials", "agents", "presets"]) Object.setPrototypeOf(catalog[name], null);
const session = new Session(readAddress(catalog).setup);
const { setup } = session;
const tools = { draw: new Editor(session, catalog), plan: new Planner(session), learn: new Trainer(session) };
const panels = [worldPanel(session, catalog), agentPanel(session, catalog)];
const remark = watchStatus(session);

function point(place, dragging, shifted) {
  const withCatHere = shifted ? session.frame.scene.withCatAt?.[place] : -1;
  if (withCatHere >= 0) session.update({ focus: withCatHere });
  else if (setup.mode === "draw" && tools.draw.editable) tools.draw.paint(place, dragging);
  else if (setup.mode !== "learn" && place !== setup.place) session.update({ place });
}

const switchTo = (mode) => session.update({ mode });
const markMode = segments(byId("modes"), { draw: "Draw", plan: "Plan", learn: "Learn" }, switchTo);
const view = new View({ point, show: (show) => session.adjust({ show }), turnTo: (focus) => session.update({ focus, place: null }) });
listenToKeys(session, tools, { point, switchTo });

/** The latest answer, under the drawing in hand. Numbers that belong to another world would mislead, and are left out. */
function currentFrame() {
  const { frame, error } = session;
  const scene = tools.draw.sketch ? { ...frame.scene, map: tools.draw.sketch } : frame.scene;
  const outdated = error && frame.world !== setup.world;
  return outdated ? { ...frame, scene, boards: [{ title: "Not solved" }], optimum: null, backup: null, charts: [] } : { ...frame, scene };
}

let [shownMode, addressTimer] = [null, null];

function draw() {
  const { frame, error, bands } = session;
  if (shownMode !== setup.mode) {
    markMode((shownMode = setup.mode));
    put(byId("transport"), tools[setup.mode].toolbar);
    for (const section of document.querySelectorAll("[data-modes]")) section.hidden = section.dataset.modes !== setup.mode;
  }
  tools[setup.mode].draw();
  for (const drawPanel of panels) drawPanel();
  byId("presets").value = setup.preset;
  banner("error", error?.message ?? "");
  banner("hint", [catalog.presets[setup.preset]?.hint ?? "", ...(frame?.notes ?? [])].join(" ").trim());
  if (frame) view.draw(currentFrame(), { ...setup, bands: frame.mode === "learn" ? bands : null });
  // Browsers limit how often the address may change.
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    writeAddress(setup);
  }, 350);
}

function openAddress() {
  const { setup: linked, unread } = readAddress(catalog);
  if (unread.length) remark(`Part of this link could not be read: ${unread.join(", ")}.`);
  session.restart(linked);
}

put(
  byId("presets"),
  h("option", { value: "", hidden: "" }, "Presets from the lectures…"),
  Object.entries(catalog.presets).map(([value, { title }]) => h("option", { value }, title)),
);
byId("presets").addEventListener("change", ({ target }) => {
  session.restart(completed({ ...catalog.presets[target.value].setup, preset: target.value }));
});
// After a choice with the mouse, the arrow keys should steer, and not go on to the next entry.
addEventListener("change", ({ target }) => target.matches("select:hover") && target.blur());
byId("link").addEventListener("click", () => {
  writeAddress(setup);
  navigator.clipboard.writeText(location.href).then(() => remark("The link is copied."), () => remark("The address bar holds the link."));
});
byId("export").addEventListener("click", () => {
  session.pause();
  session.queue(() => exportReplay(session, worldTitle(setup.world, catalog)));
});
byId("theme").addEventListener("click", draw);
session.addEventListener("change", draw);
addEventListener("hashchange", openAddress);
openAddress();
draw();
