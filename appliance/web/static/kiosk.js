"use strict";

const SHOWN_MS = 3000; // a name, or a refusal
const PIN_MS = 15000; // a keypad that nobody touches
const BADGE_GAP_MS = 1000; // a reader types a whole badge well within this
const READER_KEY_MS = 50; // and each key within this, which no hand does

// Look, heading and advice, for each state of the door.
const AT_REST = {
  face: ["face", "Look at the scanner", ""],
  badge_face: ["badge", "Show your badge", "Then look at the scanner."],
  face_pin: ["pin", "Enter your PIN", "Then look at the scanner."],
  open: ["yes", "The door is open", "Come in."],
  fire: ["fault", "Fire alarm", "The door is unlocked."],
  lockdown: ["lockdown", "Lockdown", "Nobody may enter."],
  starting: ["wait", "Starting", "One moment."],
  fault: ["fault", "Out of order", "Use the key, or call a technician."],
};

let door = "starting";
let guidance = null; // the daemon's: { hint }, or { screen, progress } in an enrolment
let notice = null; // shown for a while in place of the door's state
let entry = null; // { badge, pin } while a PIN is being typed
let claims = 0; // so that only the newest claim's answer is shown
let [typed, typedAt] = ["", 0];
const timers = {};

function after(name, ms, action) {
  clearTimeout(timers[name]);
  timers[name] = setTimeout(() => { action(); draw(); }, ms);
}

// A hint takes the place only of "Look at the scanner". It goes under a request for a badge or a PIN.
function guided([look, title, advice]) {
  if (!guidance?.hint) return [look, title, advice];
  if (look === "face") return [look, guidance.hint, ""];
  return [look, title, ["badge", "pin"].includes(look) ? `${guidance.hint}.` : advice];
}

function draw() {
  const asking = entry && ["pin", "Enter your PIN", "\u25cf".repeat(entry.pin.length)];
  const [look, title, advice] = asking || guided(notice || guidance?.screen || AT_REST[door]);
  const progress = document.getElementById("progress");
  progress.hidden = Boolean(asking || notice || !guidance?.screen);
  progress.value = guidance?.progress ?? 0;
  document.body.dataset.look = look;
  document.getElementById("title").textContent = title;
  document.getElementById("advice").textContent = advice;
  document.getElementById("keypad").hidden = !(entry || (door === "face_pin" && !notice));
}

function tell(what, ms = SHOWN_MS) {
  notice = what;
  after("notice", ms, () => { notice = null; });
}

function show({ reason, over, person, title, advice }) {
  if (person) tell(["yes", reason === "granted" ? "Welcome" : "Thank you", person]);
  else if (["pin_needed", "superseded"].includes(reason)) return; // the keypad, or a newer claim, says it
  else if (over) tell(["no", title, advice]);
  else tell(["hint", (advice || title).replace(/\.$/, ""), ""]);
}

function askForPin(badge, pin = "") {
  entry = { badge, pin };
  after("entry", PIN_MS, () => { entry = null; });
}

async function claim(badge, pin) {
  const mine = ++claims;
  entry = null;
  tell(["face", "Look at the scanner", ""], 20000);
  try {
    const reply = await fetch("/enter", {
      method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ badge, pin }),
    });
    const answer = await reply.json();
    if (mine !== claims) return;
    notice = null;
    if (!reply.ok) tell(reply.status === 400 ? ["no", "That was not understood", "Try again."] : AT_REST.fault);
    else if (answer.reason === "pin_needed") askForPin(badge);
    else show(answer);
  } catch {
    tell(AT_REST.fault);
  }
  draw();
}

function pressOnKeypad(key) {
  const { badge, pin } = entry || { badge: null, pin: "" };
  if (key === "Enter") pin.length >= 4 && claim(badge, pin);
  else if (key !== "Backspace") askForPin(badge, (pin + key).slice(0, 12));
  else if (pin) askForPin(badge, pin.slice(0, -1));
  else entry = null;
  draw();
}

// A keyboard is a badge reader. Where a PIN is asked for it may also be a keypad, which is far slower.
function pressOnKeyboard(event) {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  const line = typed;
  if (event.key === "Enter") event.preventDefault();
  if (event.key === "Enter") typed = "";
  if (event.key.length === 1) [typed, typedAt] = [(line + event.key).slice(0, 65), line ? typedAt : event.timeStamp];
  after("typed", BADGE_GAP_MS, () => { typed = ""; });

  const asking = entry || door === "face_pin";
  const byReader = event.timeStamp - typedAt < READER_KEY_MS * line.length;
  if (event.key === "Enter" && line && (byReader || !asking)) claim(line, null);
  else if (asking && /^(\d|Enter|Backspace)$/.test(event.key)) pressOnKeypad(event.key);
  draw();
}

async function follow() {
  for (let seen = -1; ; draw()) {
    try {
      const reply = await fetch(`/next?seen=${seen}`, { signal: AbortSignal.timeout(10000) });
      if (!reply.ok) throw new Error(reply.statusText);
      const next = await reply.json();
      ({ seen, door, guidance } = next);
      if (next.decision) show(next.decision);
    } catch {
      [seen, door, guidance] = [-1, "fault", null];
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

document.addEventListener("keydown", pressOnKeyboard);
document.addEventListener("contextmenu", (event) => event.preventDefault());
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => pressOnKeypad(button.dataset.key));
}
follow();
