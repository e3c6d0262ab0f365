import { ask, badge, badges, classOf, complain, count, el, fill, keepFresh, link, redrawing, searchBox, when } from "./parts.js";

const maxLabelled = 60;
const maxNamed = 8;
const maxGroups = 100;

// machineGrid is one tab stop, and the arrow keys move inside it. An update touches only the cells that changed.
function machineGrid(open) {
  const grid = el("div.grid", { role: "toolbar", ariaLabel: "Machines" });
  const cells = new Map();
  const visible = () => [...cells.values()].filter((cell) => !cell.hidden);
  let tabStop;
  const rest = (cell) => {
    if (tabStop) tabStop.tabIndex = -1;
    if ((tabStop = cell)) cell.tabIndex = 0;
  };
  grid.onclick = ({ target }) => target !== grid && open(target.value);
  grid.onkeydown = (event) => {
    const shown = visible();
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const at = shown.indexOf(event.target);
    const to = shown[{ ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns, Home: 0, End: shown.length - 1 }[event.key]];
    if (!to) return;
    event.preventDefault();
    rest(to);
    to.focus();
  };
  function update(machines, wanted) {
    const labelled = machines.length <= maxLabelled;
    grid.classList.toggle("dense", !labelled);
    for (const { id, outcome, step } of machines) {
      if (!cells.has(id)) cells.set(id, grid.appendChild(el("button", { value: id, tabIndex: -1 }, labelled && id)));
      const cell = cells.get(id);
      const title = `${id}: ${outcome}${step ? ", at " + step : ""}`;
      if (cell.title !== title) Object.assign(cell, { title, className: classOf(outcome) });
      if (cell.hidden === title.includes(wanted)) cell.hidden = !cell.hidden;
    }
    if (!tabStop || tabStop.hidden) rest(visible()[0]);
  }
  return { grid, update };
}

function diffLines(diff) {
  const kindOf = (line) => ({ "+": ".added", "-": ".removed", "@": ".quiet" })[line[0]] ?? "";
  const unified = /^@@ /m.test(diff);
  return el("pre", {}, unified ? diff.split("\n").map((line) => el("span" + kindOf(line), {}, line + "\n")) : diff);
}

function timeline(slow) {
  const end = Math.max(...slow.map((state) => state.after + state.duration), 1e-3);
  const row = ({ state, minion, after, duration }) => {
    const bar = el("span");
    Object.assign(bar.style, { marginLeft: `${(100 * after) / end}%`, width: `${(100 * duration) / end}%` });
    const took = duration < 1000 ? `${duration.toFixed(1)} ms` : `${(duration / 1000).toFixed(1)} s`;
    return [el("span", { title: state }, state), el("span.track", {}, bar), el("span.quiet", {}, `${took} on ${minion}`)];
  };
  return el("div.card.timeline", {}, slow.toSorted((a, b) => a.after - b.after).flatMap(row));
}

// findings lists each part of a report, with how to draw it.
function findings(open) {
  const machines = (ids) => el("p.machines", {}, ids.slice(0, maxNamed).map((id) => el("button", { onclick: () => open(id) }, id)),
    ids.length > maxNamed && el("span.quiet", {}, `and ${(ids.length - maxNamed).toLocaleString()} more`));
  const card = (outcome, ids, title, ...body) =>
    el(`article.card.${classOf(outcome)}`, {}, el("h3", {}, title, badge(outcome, count(ids.length, "machine"))), ...body, machines(ids));
  const cause = ({ minions, state, source, error, blocked, last_success: last }) => card("failed", minions, state ?? "The job failed",
    source && el("code.quiet", {}, source), el("pre", {}, error),
    blocked && el("p", {}, el("span.quiet", {}, "Blocked "), blocked.join(", ")),
    last && el("p", {}, el("span.quiet", {}, `Last succeeded on ${last.minion} `), link(when(last.at), "jobs", last.jid)));
  const absent = ({ minions, outcome, reason }) => card(outcome, minions, outcome === "no answer" ? "No answer" : "Not started", el("p", {}, reason));
  const change = ({ minions, state, diff }) => card("running", minions, state, diffLines(diff));
  const cards = (draw) => (groups) => [...groups.slice(0, maxGroups).map(draw),
    groups.length > maxGroups && el("p.quiet", {}, `${count(groups.length - maxGroups, "smaller group")} not shown.`)];
  return [["causes", "Failures", cards(cause)], ["missing", "Without a result", cards(absent)], ["changes", "Changes", cards(change)], ["slow", "Slowest states", timeline]];
}

export async function jobView(signal, jid) {
  const path = "data/jobs/" + encodeURIComponent(jid);
  const dialog = el("dialog");
  const open = (id) => ask(`${path}/${encodeURIComponent(id)}`, { signal }).then(({ text }) => {
    fill(dialog, el("div.title", {}, el("h2", {}, link(id, "minions", id)), el("button", { autofocus: true, onclick: () => dialog.close() }, "Close")),
      el("pre", { tabIndex: 0 }, text));
    dialog.showModal();
  }).catch(complain);

  let report;
  const { grid, update } = machineGrid(open);
  const search = searchBox("Filter by id or outcome", () => update(report.machines, search.value));
  const heading = el("div");
  const tally = el("div.tally", { role: "status" });
  const drawTally = redrawing(tally, badges);
  const sections = findings(open).map(([field, title, draw]) => {
    const section = el(`section.${field}`);
    return { field, section, draw: redrawing(section, (groups) => groups.length > 0 && [el("h2", {}, title), draw(groups)].flat()) };
  });
  await keepFresh(signal, 1000, async () => {
    report = await ask(path, { signal });
    drawTally(report.counts);
    update(report.machines, search.value);
    for (const { field, draw } of sections) draw(report[field]);
    return report.finished && !report.counts["no answer"]; // A late return may still come.
  });
  fill(heading, el("h1", {}, report.command), el("p.quiet", {}, "on ", el("code", {}, report.target), ` by ${report.user}, `, when(report.started), ` · job ${report.jid}`));
  return [heading, el("div.card", {}, el("div.title", {}, tally, search), grid), el("div.findings", {}, sections.map(({ section }) => section)), dialog];
}
