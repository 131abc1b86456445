"use strict";
// This page keeps no state of the door. It draws what the daemon sends, and passes on each badge and key.

const BADGE_GAP_MS = 1000; // a reader types a whole badge well within this
const READER_KEY_MS = 50; // and each key within this, which no hand does
const HAND_GAP_MS = 120; // after this long with no other key, a digit was typed by hand
const LOST = { sign: "fault", title: "Out of order", advice: "Use the key, or call a technician.", digits: null, progress: null };
const KEYS = { Enter: "ok", Backspace: "back", Escape: "cancel", "*": "pin" };

const part = (id) => document.getElementById(id);
let sending = Promise.resolve();
let typed = []; // keyboard events that may yet turn out to be a badge
let typedTimer;

function draw({ sign, title, advice, digits, can_cancel, progress }) {
  document.body.dataset.look = sign;
  part("title").textContent = title;
  part("advice").textContent = advice;
  part("progress").hidden = progress === null;
  part("progress").value = progress ?? 0;
  part("keypad").hidden = digits === null;
  part("digits").textContent = "\u25cf".repeat(digits ?? 0);
  part("use-pin").hidden = digits !== null;
  part("cancel").hidden = !can_cancel;
}

async function follow() {
  for (let seen = ""; ; ) {
    try {
      const reply = await fetch(`/screen?seen=${seen}`, { signal: AbortSignal.timeout(5000) });
      if (!reply.ok) throw new Error(reply.statusText);
      const { screen, version } = await reply.json();
      draw(screen);
      seen = version;
    } catch {
      draw(LOST);
      seen = "";
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

// One at a time, so that they arrive in order. One that has waited is dropped: its owner may have gone.
function send(input) {
  const signal = AbortSignal.timeout(2000);
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(input), signal };
  sending = sending.then(() => fetch("/input", request)).catch(() => {});
}

// A keyboard is a badge reader. While the keypad is shown it may also be a real keypad, which is far slower.
function takeKeyboard(event) {
  if (event.ctrlKey || event.altKey || event.metaKey || !(event.key.length === 1 || event.key in KEYS)) return;
  event.preventDefault();
  clearTimeout(typedTimer);
  const hasKeypad = !part("keypad").hidden;
  const line = typed.map(({ key }) => key).filter((key) => key.length === 1).join("");
  const byReader = line && event.timeStamp - typed[0].timeStamp < READER_KEY_MS * line.length;
  if (event.key === "Enter" && line && (byReader || !hasKeypad)) {
    typed = [];
    send({ badge: line });
    return;
  }
  typed = [...typed, event].slice(-65);
  const isCommand = typed.length === 1 && event.key in KEYS;
  if (event.key === "Enter") sendAsKeys();
  else if (hasKeypad || isCommand) typedTimer = setTimeout(sendAsKeys, HAND_GAP_MS);
  else typedTimer = setTimeout(() => { typed = []; }, BADGE_GAP_MS);
}

function sendAsKeys() {
  for (const { key } of typed) if (/^\d$/.test(key) || key in KEYS) send({ key: KEYS[key] ?? key });
  typed = [];
}

document.addEventListener("keydown", takeKeyboard);
document.addEventListener("contextmenu", (event) => event.preventDefault());
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => send({ key: button.dataset.key }));
}
follow();
