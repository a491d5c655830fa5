// Each agent's latest update, as the library spells it out.
import { h } from "./dom.js";

function placeholder({ step, actions }) {
  if (step) return "Step to see an update spelled out.";
  return `Press Step${actions.includes("north") ? ", or steer with the arrow keys" : ""}. Each update is spelled out here.`;
}

export function explanations(frame) {
  const line = (text, at) => h("div", { class: at && text.includes(" = ") ? "sum" : null }, text);
  return frame.boards.map(
    ({ agent, story, weights }, at) =>
      agent &&
      h(
        "div",
        { class: `row agent-${at}` },
        h("span", { class: "key" }),
        h("div", { class: weights ? "explanation long" : "explanation" }, (story ?? placeholder(frame)).split("\n").map(line)),
      ),
  );
}
