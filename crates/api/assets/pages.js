// The language switch, signing in by link, and adding a novel. Builds on base.js.
"use strict";

document.getElementById("language")?.addEventListener("click", ({ currentTarget }) => {
  const { lang } = /** @type {HTMLElement} */ (currentTarget);
  document.cookie = `novelsync_language=${lang}; Max-Age=31536000; Path=/; SameSite=Lax`;
  location.replace(location.pathname + location.search);
});

/** `novelsync serve` prints a link with the token as its fragment, which browsers send nowhere. */
function signInByLink() {
  const field = document.querySelector("input[name=token]");
  if (!(field instanceof HTMLInputElement) || location.pathname !== "/sign-in" || !location.hash) return;
  field.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", "/sign-in");
  field.form?.submit();
}

/**
 * Starts a sync, and goes to its page.
 * @param {SubmitEvent} event
 */
async function startSync(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.matches("[data-sync]"))) return;
  event.preventDefault();
  const response = await perform("POST /api/tasks", JSON.stringify({ url: new FormData(form).get("url") }));
  if (response) location.assign(`/tasks/${(await response.json()).id}`);
}

signInByLink();
document.addEventListener("submit", startSync);
