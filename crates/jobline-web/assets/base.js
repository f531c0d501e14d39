// What every page does: keeps its theme, calls the API from buttons, and refreshes itself.
// It loads before the body, so that the wrong theme never shows.
"use strict";

const REFRESH_MS = 3000;

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "" : wanted;
  localStorage.setItem("theme", root.dataset.theme);
}

/**
 * Shows a message until the next click. An empty one removes it.
 * @param {string} text
 */
function notify(text) {
  document.getElementById("notice")?.replaceChildren(...(text ? [text] : []));
}

/**
 * Makes `old` look like `fresh` in place, which keeps focus, scrolling and ticks. What has another id is replaced.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element) || old.tagName !== fresh.tagName || old.id !== fresh.id) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (index < olds.length ? morph(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

let lastRefresh = Promise.resolve();

/** Fetches the page again, once the refresh before has ended. */
function refresh() {
  lastRefresh = lastRefresh.then(async () => {
    try {
      const response = await fetch(location.href, { headers: { accept: "text/html" } });
      if (response.status === 401) return location.reload();
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
      const old = document.querySelector("main");
      if (!response.ok || !old || !fresh) throw new Error(response.statusText);
      morph(old, fresh);
      if (document.getElementById("notice")?.textContent === document.body.dataset.offline) notify("");
    } catch {
      notify(document.body.dataset.offline ?? "");
    }
  });
  return lastRefresh;
}

async function keepFresh() {
  if (!document.hidden && document.querySelector("main[data-live]")) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

/**
 * Calls the API, and shows the cause if that fails.
 * @param {string} call A method, a space and a path.
 * @param {string} [body]
 * @returns {Promise<Response | undefined>} The answer, if it is a success.
 */
async function perform(call, body) {
  const [method, path] = call.split(" ");
  try {
    const response = await fetch(path, { method, body, headers: { "content-type": "application/json" } });
    if (response.ok) return response;
    notify((await response.json()).detail);
  } catch {
    notify(document.body.dataset.offline ?? "");
  }
  return undefined;
}

/**
 * Makes a button's `data-call`, after asking its `data-confirm`. A call with `{}` is made for each ticked box.
 * Then goes to `data-then`, or refreshes the page.
 * @param {HTMLElement} button
 */
async function press(button) {
  const { call = "", body, confirm: question, then } = button.dataset;
  const boxes = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input[name=pick]:checked"));
  const calls = call.includes("{}") ? [...boxes].map((box) => call.replace("{}", box.value)) : [call];
  if (button.ariaBusy || !calls.length || (question && !confirm(question))) return;
  button.ariaBusy = "true";
  let succeeded = true;
  for (const each of calls) succeeded = Boolean(await perform(each, body)) && succeeded;
  if (succeeded && then) location.assign(then);
  else await refresh();
  button.ariaBusy = null;
}

document.addEventListener("click", ({ target }) => {
  notify("");
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.matches("[data-switch-theme]")) switchTheme();
  else if (button?.matches("[data-call]")) press(button);
});

setTimeout(keepFresh, REFRESH_MS);
