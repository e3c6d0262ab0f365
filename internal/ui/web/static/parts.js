// What the views share. Text reaches the page only as text nodes and properties.

export const outcomes = ["succeeded", "failed", "no answer", "not started", "running", "pending"];
export const classOf = (outcome) => outcome.replace(" ", "-");

// el("p.quiet", {title: "…"}, "text", child) makes an element. Children that are false or empty are left out.
export function el(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  fill(made, ...children);
  return made;
}

export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) if (child) fragment.append(child);
  parent.replaceChildren(fragment);
}

// ask reads JSON, or posts a body. An error carries the response's status.
export async function ask(path, { body, signal } = {}) {
  const posting = body && { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, { signal, ...posting });
  const data = await response.json();
  if (!response.ok) throw Object.assign(new Error(data.return), { status: response.status });
  return data;
}

export function complain(error) {
  if (error?.name !== "AbortError") document.getElementById("trouble").textContent = error?.message ?? "";
}

// keepFresh calls refresh now, and again until it returns true or the view is left. A slow answer is asked for less often.
export async function keepFresh(signal, pause, refresh) {
  const again = async () => {
    const began = performance.now();
    const done = await refresh();
    complain(null);
    if (!done) later(Math.max(pause, 3 * (performance.now() - began)));
  };
  const later = (wait) => setTimeout(() => {
    if (signal.aborted) return;
    if (document.hidden) return later(pause);
    again().catch((error) => {
      complain(error);
      if (error.status !== 401) later(5000);
    });
  }, wait);
  await again();
}

// redrawing returns a function that fills parent only when the data differs, so that focus and selections last.
export function redrawing(parent, draw) {
  let shown;
  return (data) => {
    const text = JSON.stringify(data);
    if (text !== shown) fill(parent, draw(data));
    shown = text;
  };
}

export const link = (text, ...path) => el("a", { href: "#/" + path.map(encodeURIComponent).join("/") }, text);
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const when = (time) => el("time", { dateTime: time }, new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }));
export const searchBox = (label, oninput) => el("input", { type: "search", placeholder: label, ariaLabel: label, oninput });
export const badge = (outcome, text) => el(`span.badge.${classOf(outcome)}`, {}, text);

export const badges = (counts) =>
  outcomes.filter((outcome) => counts[outcome]).map((outcome) => badge(outcome, `${counts[outcome].toLocaleString()} ${outcome}`));

export const table = (headings, rows) =>
  el("table", {}, el("thead", {}, el("tr", {}, headings.map((heading) => el("th", {}, heading)))),
    el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell))))));
