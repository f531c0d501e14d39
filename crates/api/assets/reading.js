// The reading view: the reader's place, the size of the type, and turning pages by key. Builds on base.js.
"use strict";

const SAVE_AFTER_MS = 800;
const TYPE_SIZES = { least: 14, usual: 19, most: 32 };
const story = /** @type {HTMLElement} */ (document.querySelector(".story"));

/** As a part of the story's height, so that it means the same on another screen. */
function currentPlace() {
  const { top, height } = story.getBoundingClientRect();
  return Math.min(1, Math.max(0, -top / height));
}

/** @param {number} place */
function goTo(place) {
  const { top, height } = story.getBoundingClientRect();
  if (place > 0) scrollBy(0, top + place * height);
}

function savePlace() {
  const { novel, chapter } = story.dataset;
  const body = JSON.stringify({ chapter: Number(chapter), progress: currentPlace() });
  const request = { method: "PUT", body, headers: { "content-type": "application/json" }, keepalive: true };
  // The next scroll tries again.
  fetch(`/api/novels/${novel}/place`, request).catch(() => {});
}

function keepPlace() {
  let timer = 0;
  goTo(Number(story.dataset.place));
  savePlace();
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(savePlace, SAVE_AFTER_MS);
  });
}

/** @param {number} change In pixels. */
function resizeType(change) {
  const wanted = (Number(localStorage.getItem("type-size")) || TYPE_SIZES.usual) + change;
  const size = Math.min(TYPE_SIZES.most, Math.max(TYPE_SIZES.least, wanted));
  localStorage.setItem("type-size", String(size));
  document.documentElement.style.setProperty("--size", `${size}px`);
}

/** @param {KeyboardEvent} event */
function turnPage({ key, altKey, ctrlKey, metaKey, shiftKey }) {
  const relation = { ArrowLeft: "prev", ArrowRight: "next" }[key];
  const link = document.querySelector(`a[rel=${relation}]`);
  if (link instanceof HTMLElement && !(altKey || ctrlKey || metaKey || shiftKey)) link.click();
}

resizeType(0);
document.getElementById("smaller")?.addEventListener("click", () => resizeType(-1));
document.getElementById("larger")?.addEventListener("click", () => resizeType(1));
addEventListener("keydown", turnPage);
// Pictures move the text, so the place is found only after they have loaded.
if (story.dataset.place) addEventListener("load", keepPlace);
