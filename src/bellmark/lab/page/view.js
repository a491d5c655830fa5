// Drawing a frame, which is one answer of the server. The lab and a replay share this.
import { backupCard } from "./backup.js";
import { chartCard } from "./chart.js";
import { segments } from "./controls.js";
import { byId, put } from "./dom.js";
import { legend } from "./legend.js";
import { Cards } from "./cards.js";
import { explanations } from "./explanations.js";
import { followTheme } from "./theme.js";
import { weightsCard } from "./weights.js";

const VIEWS = { v: "V", q: "Q", policy: "Policy", visits: "Visits" };

export class View {
  /** `listeners` are `show(view)`, `point(place, dragging)` and, if a table's pages can be turned, `turnTo(state)`. */
  constructor(listeners) {
    this.cards = new Cards(byId("boards"), listeners);
    this.markView = segments(byId("views"), VIEWS, listeners.show);
    const redraw = () => this.latest && this.draw(...this.latest);
    followTheme(redraw);
    new ResizeObserver(() => requestAnimationFrame(redraw)).observe(byId("boards"));
  }

  draw(frame, options) {
    this.latest = [frame, options];
    const learning = frame.boards.some((board) => board.agent);
    const offered = Object.keys(VIEWS).filter((view) => view !== "visits" || frame.boards.some((board) => board.visits));
    const show = offered.includes(options.show) ? options.show : "v";
    this.markView(show, offered);
    put(byId("legend"), legend(frame, show, this.tiny));
    put(byId("explanations"), explanations(frame));
    this.cards.draw(frame, { ...options, show, place: learning ? null : options.place });
    if (this.tiny !== (this.tiny = this.cards.tooSmallForArrows)) put(byId("legend"), legend(frame, show, this.tiny));

    const charts = (options.bands?.charts ?? frame.charts).map((chart) => chartCard(chart, learning));
    put(
      byId("details"),
      !learning && backupCard(frame, show),
      frame.boards.map((board, agent) => board.weights && weightsCard(board.weights, agent)),
      charts.map((chart) => chart.element),
    );
    for (const chart of charts) chart.draw();
  }
}
