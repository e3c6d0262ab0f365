import { ask, badge, badges, complain, count, el, keepFresh, link, redrawing, searchBox, table, when } from "./parts.js";

const jobsPerPage = 50;
const maxRows = 300;

const overflow = (total) => total > maxRows && el("p.quiet", {}, `${(total - maxRows).toLocaleString()} more are not shown. Search to narrow the list.`);

// jobsView lists the jobs, or one minion's history.
export async function jobsView(signal, minion) {
  const query = { minion, text: "", before: "" };
  const list = el("div.card");
  const turnTo = (before) => () => load({ before }).catch(complain);
  const draw = redrawing(list, (jobs) => [
    jobs.length === 0 ? el("p.quiet", {}, "No jobs to show.") : table(["Job", "Target", "Outcome", "User", "Started"],
      jobs.map((job) => [link(job.command, "jobs", job.jid), el("code", {}, job.target), badges(job.counts), job.user, when(job.started)])),
    query.before && el("button", { onclick: turnTo("") }, "Newest"),
    jobs.length === jobsPerPage && el("button", { onclick: turnTo(jobs.at(-1).jid) }, "Older"),
  ]);
  async function load(change) {
    const asked = String(new URLSearchParams(Object.assign(query, change)));
    const jobs = await ask("data/jobs?" + asked, { signal });
    if (asked === String(new URLSearchParams(query))) draw(jobs);
  }
  await keepFresh(signal, 3000, load);
  let typing;
  const search = searchBox("Search by function, target, user or id", () => {
    clearTimeout(typing);
    typing = setTimeout(() => load({ text: search.value, before: "" }).catch(complain), 200);
  });
  return [el("div.title", {}, el("h1", {}, minion ? `Jobs on ${minion}` : "Jobs"), search), list];
}

export async function minionsView(signal) {
  let presence;
  const list = el("div.card");
  const summary = el("p.quiet");
  const draw = redrawing(list, ({ rows, total }) => [
    table(["Minion", "Presence"], rows.map(([id, up]) => [link(id, "minions", id), up ? badge("succeeded", "connected") : badge("no answer", "away")])),
    overflow(total),
  ]);
  const filter = () => {
    const rows = [...presence.not_present.map((id) => [id, false]), ...presence.present.map((id) => [id, true])].filter(([id]) => id.includes(search.value));
    summary.textContent = `${count(presence.present.length, "minion")} connected, ${presence.not_present.length.toLocaleString()} away`;
    draw({ rows: rows.slice(0, maxRows), total: rows.length });
  };
  const search = searchBox("Search by id", filter);
  await keepFresh(signal, 5000, async () => {
    presence = await ask("data/minions", { signal });
    filter();
  });
  return [el("div.title", {}, el("h1", {}, "Minions"), search), summary, list];
}

export async function keysView(signal) {
  let pending;
  const list = el("div.card");
  const decide = ({ id, fingerprint }, accept) => () => ask("data/keys", { body: { id, fingerprint, accept } }).then(load).catch(complain);
  const draw = redrawing(list, (keys) => keys.length === 0 ? el("p.quiet", {}, "No keys are waiting.") : [
    table(["Id", "Role", "Fingerprint", ""], keys.slice(0, maxRows).map((key) => [key.id, key.role, el("code", {}, key.fingerprint),
      el("div.actions", {}, el("button.primary", { onclick: decide(key, true) }, "Accept"), el("button", { onclick: decide(key, false) }, "Reject"))])),
    overflow(keys.length),
  ]);
  const filter = () => draw(pending.filter((key) => key.id.includes(search.value)));
  const search = searchBox("Search by id", filter);
  async function load() {
    pending = await ask("data/keys", { signal });
    filter();
  }
  await keepFresh(signal, 5000, load);
  return [el("div.title", {}, el("h1", {}, "Pending keys"), search), list];
}
