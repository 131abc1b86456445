// Taking and uploading scans on the Enrol page.

import { ask, complain, pause } from "./ask.js";
import { post } from "./sign_in.js";

const SCAN_MS = 120_000;
const form = document.getElementById("enrol");
const [capture, files, progress, portraits] = ["capture", "files", "progress", "portraits"].map((id) => document.getElementById(id));
let capturing = false;
let arriving = 0;

function bodyOf(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return body;
}

// Returns what went wrong, if anything did.
async function add(url, fields) {
  try {
    portraits.insertAdjacentHTML("beforeend", (await post(url, bodyOf(fields), "Take a scan", SCAN_MS)).text);
    return "";
  } catch (failure) {
    return `${fields.scan ? `${fields.scan.name}: ` : ""}${failure.message} `;
  }
}

function consented() {
  const given = form.elements.consented.checked;
  if (!given) {
    progress.textContent = "Record their consent first.";
    form.elements.consented.focus();
  }
  return given;
}

async function showProgress() {
  while (capturing) {
    const reply = await ask(capture.dataset.progress).catch(() => null);
    if (capturing && reply) progress.textContent = reply.text;
    await pause(300);
  }
}

capture.addEventListener("click", async (event) => {
  if (event.detail > 1) return; // a double click would stop it at once
  if (capturing) return add(capture.dataset.url, { stop: 1 });
  if (!consented()) return;
  [capturing, capture.textContent] = [true, "Stop"];
  showProgress();
  progress.textContent = await add(capture.dataset.url, form.elements.lookalike.checked ? { lookalike: 1 } : {});
  [capturing, capture.textContent] = [false, "Take a scan"];
});
addEventListener("pagehide", () => {
  if (capturing) navigator.sendBeacon(capture.dataset.url, bodyOf({ csrf: form.elements.csrf.value, stop: 1 }));
});
files.addEventListener("change", async () => {
  const chosen = [...files.files];
  files.value = "";
  if (!consented()) return;
  let problems = "";
  arriving += 1;
  for (const scan of chosen) {
    progress.textContent = `Reading ${scan.name}\u2026`;
    problems += await add(files.dataset.url, { scan });
  }
  arriving -= 1;
  progress.textContent = problems;
});
portraits.addEventListener("click", (event) => event.detail < 2 && event.target.closest("[data-discard]")?.closest("figure").remove());
form.addEventListener("submit", (event) => {
  if (!capturing && !arriving) return;
  event.preventDefault();
  complain("Nothing was saved, since scans are still arriving. Wait for them, check the pictures, and then save.");
});
// A badge reader ends with Enter, which must not save before the pictures have been seen.
form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.tagName === "INPUT" && event.preventDefault());
