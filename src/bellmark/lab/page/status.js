// Saying what the server is doing: warming up, working, or gone.
import { Lost, ask } from "./api.js";
import { byId } from "./dom.js";

const COMPILING = "Compiling for this machine, which takes some seconds. This happens only on the first run.";
const WORKING = "Working… To give it up, change the world.";
const PATIENCE = 700; // milliseconds

/** Returns a function that shows a passing remark. */
export function watchStatus(session) {
  let [warm, slow, remark, slowTimer] = [true, false, "", null];
  const show = () => {
    byId("warming").hidden = warm;
    byId("status").textContent = remark || (!slow ? "" : warm ? WORKING : COMPILING);
  };

  session.addEventListener("busy", () => {
    document.querySelector("main").setAttribute("aria-busy", session.busy);
    clearTimeout(slowTimer);
    slow = false;
    if (session.busy) slowTimer = setTimeout(() => show((slow = true)), PATIENCE);
    show();
  });

  async function poll() {
    try {
      ({ warm } = await ask("status"));
      if (session.error instanceof Lost) session.update();
    } catch (error) {
      warm = true;
      session.error = error;
      session.adjust({});
    }
    show();
    setTimeout(poll, 2000);
  }
  setTimeout(poll, PATIENCE);

  return (text) => {
    show((remark = text));
    setTimeout(() => show((remark = "")), 3000);
  };
}
