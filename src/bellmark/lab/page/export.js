// Saving a run as one HTML file.
import { ask } from "./api.js";
import { download } from "./dom.js";
import { Recording } from "./recording.js";
import { LAST_STEP } from "./setup.js";

const MOST_STAGES = 200;

/** An iteration from its start to its end, however far it has been stepped. A long one speeds up as it goes. */
async function recordPlan(request) {
  const recording = new Recording();
  const last = await ask("plan", { ...request, step: LAST_STEP });
  for (let step = 0; step < last.step; step += last.step > MOST_STAGES ? Math.ceil((step + 1) / 20) : 1) {
    recording.add(await ask("plan", { ...request, step }));
  }
  recording.add(last);
  return recording;
}

export async function exportReplay(session, title) {
  const { mode, show, place, optimum } = session.setup;
  const { frames } = mode === "learn" ? session.recording : await recordPlan(session.planRequest());
  if (!frames.length) throw new Error("There is no run to export yet.");
  // With no < in it, nothing in the recording can close the element that holds it.
  const data = JSON.stringify({ version: 1, title, options: { show, place, optimum }, frames }).replaceAll("<", "\\u003c");
  const { html } = await ask("player");
  download("bellmark-replay.html", html.replace(">RECORDING<", () => `>${data}<`), "text/html");
}
