import { ask, complain, el, fill } from "./parts.js";
import { jobView } from "./job.js";
import { jobsView, keysView, minionsView } from "./lists.js";

const main = document.querySelector("main");
let leaving = new AbortController();

function loginView(backends) {
  const field = (label, control) => el("label", {}, label, control);
  const onsubmit = (event) => {
    event.preventDefault();
    ask("../login", { body: Object.fromEntries(new FormData(event.target)) }).then(show, complain);
  };
  const backend = field("Account type", el("select", { name: "eauth" }, backends.map((name) => el("option", {}, name))));
  backend.hidden = backends.length === 1;
  return el("form.card.login", { onsubmit }, el("h1", {}, "Log in"),
    field("User", el("input", { name: "username", autocomplete: "username", required: true })),
    field("Password", el("input", { name: "password", type: "password", autocomplete: "current-password", required: true })),
    backend, el("button.primary", {}, "Log in"));
}

function viewOf([section, name], signal) {
  if (section === "keys") return keysView(signal);
  if (section === "minions") return name ? jobsView(signal, name) : minionsView(signal);
  return name ? jobView(signal, name) : jobsView(signal, "");
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  complain(null);
  try {
    const path = (location.hash.slice(2) || "jobs").split("/").map(decodeURIComponent);
    const { user, backends } = await ask("data/session", { signal });
    document.querySelector("nav").hidden = !user;
    document.getElementById("user").textContent = user ?? "";
    for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === "#/" + path[0] ? "page" : null;
    fill(main, user ? await viewOf(path, signal) : loginView(backends));
    (main.querySelector(".login input") ?? main).focus({ preventScroll: true });
  } catch (error) {
    if (!signal.aborted) fill(main, el("p.card.refusal", {}, error.message));
  }
}

document.getElementById("logout").onclick = () => ask("../logout", { body: {} }).then(show, show);
addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
show();
