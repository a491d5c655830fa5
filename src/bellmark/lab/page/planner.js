// Planning's controls: the method, and stepping through it.
import { button, icon, iconButton, segments, showPlaying } from "./controls.js";
import { byId, h, put } from "./dom.js";
import { LAST_STEP } from "./setup.js";

const METHODS = { "value-iteration": "Value iteration", "policy-iteration": "Policy iteration", optimum: "The optimum" };

export class Planner {
  constructor(session) {
    this.session = session;
    const methods = h("div", { class: "stack choices", role: "group", "aria-label": "Method" });
    this.markMethod = segments(methods, METHODS, (method) => session.update({ method, step: 0 }));
    put(byId("planning"), h("h2", {}, "Method"), methods);
    this.backwards = [iconButton("first", "To the start", () => this.reset()), button([icon("back"), "Back"], () => this.back())];
    this.playButton = button("", () => this.play(), { class: "toggle" });
    this.forwards = [button(["Step", icon("next")], () => this.step(), { class: "primary" }), iconButton("last", "To the end", () => this.goTo(LAST_STEP))];
    this.toolbar = [...this.backwards, ...this.forwards, this.playButton];
  }

  goTo(step) {
    this.session.pause();
    this.session.update({ step: Math.min(Math.max(step, 0), LAST_STEP) });
  }

  reset() {
    this.goTo(0);
  }

  step() {
    this.goTo(this.session.setup.step + 1);
  }

  back() {
    this.goTo(this.session.setup.step - 1);
  }

  play() {
    const { session } = this;
    const { setup } = session;
    if (session.playing) return session.pause();
    if (session.frame?.last) setup.step = -1;
    // The first sweeps are the ones to watch; the long tail of small changes goes by faster.
    const delay = () => (setup.method === "policy-iteration" ? 1000 : Math.max(700 * 0.88 ** setup.step, 30));
    session.play("paced", () => session.update({ step: Math.min(setup.step + 1, LAST_STEP) }), delay);
  }

  draw() {
    const { setup, frame, playing } = this.session;
    this.markMethod(setup.method);
    showPlaying(this.playButton, playing !== null);
    for (const each of this.backwards) each.setAttribute("aria-disabled", setup.step === 0);
    for (const each of this.forwards) each.setAttribute("aria-disabled", Boolean(frame?.last));
    for (const each of this.toolbar) each.disabled = setup.method === "optimum";
  }
}
