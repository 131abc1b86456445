// Keeps each live part of the page true. When it cannot, it takes away all that claims to be so now.

import { ask, pause } from "./ask.js";
import { hasUnsavedWork } from "./forms.js";

const ANSWER_MS = 3500;
const shown = new WeakMap();
const lost = document.getElementById("lost");

async function refresh(part) {
  try {
    const { text } = await ask(part.dataset.live, { waitMs: ANSWER_MS });
    if (text === shown.get(part)) return null;
    const opened = [...part.querySelectorAll("details[open]")].map((each) => each.id);
    part.innerHTML = text; // the server's own template, which has escaped every name
    shown.set(part, text);
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    return null;
  } catch (failure) {
    shown.delete(part);
    for (const claim of part.querySelectorAll(".now")) claim.remove();
    if (part.id !== "alerts") part.replaceChildren(Object.assign(document.createElement("p"), { className: "notice", textContent: failure.message }));
    return failure;
  }
}

async function keepLive() {
  for (;;) {
    const parts = [document.getElementById("alerts"), ...document.querySelectorAll("main [data-live]")];
    const [failure] = await Promise.all(parts.map(refresh));
    lost.hidden = !failure;
    lost.querySelector("span").textContent = failure ? `${failure.message} This page cannot see the door or its alarms.` : "";
    lost.querySelector("button").hidden = failure?.status !== 401;
    const mark = failure || document.querySelector("#alerts .alarm") ? "(!) " : "";
    document.title = mark + document.title.replace("(!) ", "");
    const home = document.querySelector("[data-idle]")?.dataset.idle; // an idle screen shows only the door
    if (home && ![home, `${home}doors`].includes(location.pathname) && !hasUnsavedWork() && !document.querySelector("dialog[open]")) location.replace(home);
    await pause(1000);
  }
}

keepLive();
