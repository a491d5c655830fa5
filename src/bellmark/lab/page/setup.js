// The set-up: all that a link has to hold, kept in the address after the #.

export const LAST_STEP = 10_000;

const DEFAULTS = {
  mode: "plan",
  show: "v",
  method: "value-iteration",
  step: 0,
  place: null,
  focus: null,
  agents: [{ name: "q-learning", settings: {} }],
  seed: 0,
  optimum: true,
  preset: "",
};

const isRecord = (item) => typeof item === "object" && item !== null && !Array.isArray(item);

const among = (...choices) => (item) => choices.includes(item);
const upTo = (most) => (item) => Number.isInteger(item) && item >= 0 && item <= most;
const isText = (item) => typeof item === "string";
const isPlain = (item) => ["string", "number"].includes(typeof item);
// A link may have been mangled. What the page reads, or has no field for, is checked here, and the rest by the server.
const SOUND = new Map(Object.entries({
  mode: among("draw", "plan", "learn"),
  show: among("v", "q", "policy", "visits"),
  method: among("value-iteration", "policy-iteration", "optimum"),
  world: (world) => isText(world?.name) && isText(world.map ?? "") && isRecord(world.dials ?? {}) && Object.values(world.dials ?? {}).every(isPlain),
  agents: (agents) => Array.isArray(agents) && [1, 2].includes(agents.length) && agents.every((agent) => isText(agent?.name) && isRecord(agent.settings)),
  step: upTo(LAST_STEP),
  place: upTo(2 ** 31),
  focus: upTo(2 ** 31),
  seed: upTo(2 ** 31),
  optimum: among(true, false),
  preset: isText,
}));

export const completed = (parts) => structuredClone({ ...DEFAULTS, ...parts });

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The set-up in the address, and the names of any parts that could not be read. A link may name only a preset. */
export function readAddress({ opening, presets }) {
  const given = [...new URLSearchParams(location.hash.slice(1))].map(([name, text]) => [name, parse(text)]);
  const sound = ([name, value]) => SOUND.get(name)?.(value);
  const parts = Object.fromEntries(given.filter(sound));
  return {
    setup: completed({ world: opening, ...(!parts.world && presets[parts.preset]?.setup), ...parts }),
    unread: given.filter((part) => !sound(part)).map(([name]) => name),
  };
}

export function writeAddress(setup) {
  const parts = Object.entries(setup)
    .filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(DEFAULTS[name]))
    .map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  history.replaceState(null, "", `#${new URLSearchParams(parts)}`);
}
