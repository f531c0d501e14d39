// A task's page. Its figures come from the WebSocket; its words come from the server, in the reader's language.
// Builds on base.js.
"use strict";

/**
 * @typedef {object} Task
 * @property {string} status
 * @property {string | null} title
 * @property {number} processed_items
 * @property {number} total_items
 * @property {number} progress_percentage
 * @property {{reason: string, until: string | null} | null} waiting
 */

const RECONNECT_MS = 2000;
/** The time left is judged by the pace of this long a past. */
const PACE_WINDOW_MS = 30_000;

/** @type {Task | undefined} */
let latest;
/** @type {{at: number, done: number}[]} */
let samples = [];

/** @param {number} milliseconds */
function inWords(milliseconds) {
  const seconds = Math.max(1, milliseconds / 1000);
  const [size, unit] = seconds >= 5400 ? [3600, "hour"] : seconds >= 90 ? [60, "minute"] : [1, "second"];
  const format = new Intl.NumberFormat(document.documentElement.lang, { style: "unit", unit, unitDisplay: "long" });
  return format.format(Math.round(seconds / size));
}

/**
 * @param {string} id An element, whose `data-form` may hold a phrase with `{}` for the text.
 * @param {string} text
 */
function write(id, text) {
  const element = document.getElementById(id);
  if (element) element.textContent = text && (element.dataset.form ?? "{}").replace("{}", text);
}

/** @param {Task} task */
function timeLeft(task) {
  const [first, last] = [samples[0], samples[samples.length - 1]];
  if (task.status !== "processing" || task.waiting || !first || last.done <= first.done) return "";
  return inWords(((task.total_items - last.done) * (last.at - first.at)) / (last.done - first.done));
}

function draw() {
  if (!latest) return;
  document.querySelector("progress")?.setAttribute("value", String(latest.progress_percentage));
  write("percent", `${latest.progress_percentage}%`);
  write("count", `${latest.processed_items} / ${latest.total_items}`);
  write("left", timeLeft(latest));
  write("until", latest.waiting?.until ? inWords(Date.parse(latest.waiting.until) - Date.now()) : "");
}

/**
 * All that decides the page's words.
 * @param {Task} [task]
 */
function gist(task) {
  return JSON.stringify([task?.status, task?.title, task?.waiting?.reason, Boolean(task?.total_items)]);
}

/** @param {Task} task */
function receive(task) {
  const at = performance.now();
  const recent = samples.filter((sample, index) => at - sample.at < PACE_WINDOW_MS || index === samples.length - 1);
  samples = task.waiting || !task.total_items ? [] : [...recent, { at, done: task.processed_items }];
  if (gist(task) !== gist(latest)) refresh().then(draw);
  latest = task;
  draw();
}

/** Where a proxy passes no WebSockets, this ends up refreshing the page every few seconds instead. */
function watch() {
  const id = document.querySelector("[data-task]")?.getAttribute("data-task");
  if (!id) return;
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/tasks/${id}/events`);
  socket.addEventListener("message", ({ data }) => receive(JSON.parse(data)));
  socket.addEventListener("close", () => {
    latest = undefined;
    refresh().then(() => setTimeout(watch, RECONNECT_MS));
  });
}

watch();
setInterval(draw, 1000);
