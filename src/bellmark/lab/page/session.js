// The conversation with the server: one request at a time, and always about the latest set-up.
import { Lost, ask } from "./api.js";
import { Recording } from "./recording.js";

const MOST_WAITING = 20;
const SLOW = 1000; // milliseconds

export class Session extends EventTarget {
  frame = null;
  error = null;
  bands = null;
  playing = null; // "paced", "burst" or null
  recording = new Recording();
  #run = 0;
  #stale = false;
  #waiting = [];
  #working = null;
  #asking = null;

  /** Sends "change" when there is something new to draw, and "busy" when `busy` changes. */
  constructor(setup) {
    super();
    this.setup = setup;
  }

  get busy() {
    return this.#working !== null;
  }

  /** Change what is only drawn. */
  adjust(changes) {
    Object.assign(this.setup, changes);
    this.dispatchEvent(new Event("change"));
  }

  /** Change what the server has to answer anew. A slider's changes pile up into one request. */
  update(changes = {}) {
    if (["world", "agents", "seed", "mode", "method"].some((name) => name in changes)) this.pause();
    if (["world", "agents", "seed"].some((name) => name in changes)) this.#forget();
    Object.assign(this.setup, changes);
    this.#stale = true;
    this.#giveUp(this.#asking);
    return this.#work();
  }

  restart(changes) {
    this.pause();
    this.#forget();
    return this.update(changes);
  }

  /** A slow answer that is no longer wanted is not waited for. A quick one is, or a moving slider would show nothing. */
  #giveUp(asking) {
    const outdated = asking && (asking.run !== this.#run || asking.path !== "learn");
    if (outdated) setTimeout(() => asking.stopper.abort(), asking.begun + SLOW - performance.now());
  }

  async #ask(path, request) {
    const stopper = new AbortController();
    this.#asking = { path, stopper, run: this.#run, begun: performance.now() };
    try {
      return await ask(path, request, stopper.signal);
    } finally {
      this.#asking = null;
    }
  }

  #forget() {
    this.#run++;
    this.#waiting = [];
    this.bands = null;
  }

  /** Run `task` in its turn. */
  queue(task) {
    if (this.#waiting.length < MOST_WAITING) this.#waiting.push(task);
    return this.#work();
  }

  command(command) {
    this.bands = null;
    return this.queue(() => this.#refresh(command));
  }

  compare() {
    this.pause();
    return this.queue(async () => {
      const run = this.#run;
      const bands = await this.#ask("bands", { ...this.#learning(), steps: this.frame?.step });
      if (run === this.#run) Object.assign(this, { bands, error: null });
    });
  }

  /** Call `advance` again and again, with `delay()` milliseconds from one call to the next. */
  async play(kind, advance, delay) {
    const turn = (this.turn = Symbol());
    this.playing = kind;
    while (this.turn === turn) {
      const due = performance.now() + delay();
      await advance();
      if (this.turn === turn && (this.error || this.frame.last)) this.pause();
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
    }
  }

  pause() {
    if (!this.playing) return;
    this.playing = this.turn = null;
    this.adjust({});
  }

  planRequest() {
    const { world, focus, place, mode, method, step } = this.setup;
    return { world, focus, place, step, method: mode === "draw" ? "optimum" : method };
  }

  #learning() {
    const { world, focus, agents, seed } = this.setup;
    return { world, focus, agents, seed, run: this.#run };
  }

  async #refresh(command) {
    const { mode, step } = this.setup;
    const request = mode === "learn" ? this.#learning() : this.planRequest();
    const frame = await this.#ask(mode === "learn" ? "learn" : "plan", { ...request, ...(mode === "learn" && command) });
    if (mode === "learn") {
      if (frame.fresh && this.recording.run === request.run) frame.notes.push("The server had lost this run, so it starts afresh.");
      if (frame.fresh) this.recording = new Recording(request.run);
      this.recording.add(frame);
    }
    if (request.method?.endsWith("iteration") && this.setup.step === step) this.setup.step = frame.step;
    this.frame = Object.assign(frame, { mode, world: request.world });
    this.error = null;
  }

  #work() {
    if (!this.busy) {
      this.#working = Promise.resolve().then(() => this.#drain());
      this.dispatchEvent(new Event("busy"));
    }
    return this.#working;
  }

  async #drain() {
    while (this.#stale || this.#waiting.length) {
      const task = this.#stale ? () => this.#refresh() : this.#waiting.shift();
      this.#stale = false;
      try {
        await task();
      } catch (error) {
        if (error.name === "AbortError") continue;
        this.error = error;
        this.#waiting = [];
        if (error instanceof Lost) this.pause();
      }
      this.adjust({});
    }
    this.#working = null;
    this.dispatchEvent(new Event("busy"));
  }
}
