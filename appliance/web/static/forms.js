// Forms are sent without leaving the page. A failure then loses nothing, and a success keeps other forms' edits.

import { Failure, ask, complain, parse, show } from "./ask.js";
import { post } from "./sign_in.js";

const PATIENT_MS = 600_000;
const forms = () => [...document.querySelectorAll("main form[id]")];
const idOf = (form) => form.getAttribute("id");

function isEdited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.type === "file") return field.files.length > 0;
  if (field.options) return field.selectedIndex !== Math.max([...field.options].findIndex((each) => each.defaultSelected), 0);
  return "defaultValue" in field && field.value !== field.defaultValue;
}

function copyEdits(form) {
  const fresh = [...(document.getElementById(idOf(form))?.elements ?? [])];
  for (const old of [...form.elements].filter(isEdited)) {
    const field = fresh.find((each) => each.name === old.name && (old.type !== "checkbox" || each.value === old.value));
    const held = { checkbox: "checked", file: "files" }[old.type] ?? "value";
    if (field && !("once" in field.dataset)) field[held] = old[held];
  }
}

// Shows the page that came back. `saved` is the form whose edits it holds already.
function showPage({ text, url }, saved) {
  const page = parse(text);
  const isSame = new URL(url).pathname === location.pathname;
  const old = forms().filter((form) => isSame && form !== saved);
  document.querySelector("main").replaceWith(page.querySelector("main"));
  old.forEach(copyEdits);
  show([...page.getElementById("messages").children]);
  if (isSame) return;
  document.querySelector("header").replaceWith(page.querySelector("header"));
  document.title = page.title;
  history.pushState(null, "", url);
  scrollTo(0, 0);
}

function questionFor(form, button) {
  const emptied = [...form.querySelectorAll("[data-confirm-empty]")].find((field) => isEdited(field) && !field.value.trim());
  return button?.dataset.confirm ?? emptied?.dataset.confirmEmpty;
}

async function send(form, button) {
  const body = new FormData(form, button);
  for (const file of form.querySelector("[name=file]")?.files ?? []) body.set("modified", file.lastModified);
  try {
    await body.get("file")?.slice(0, 1).arrayBuffer().catch(() => {
      throw new Failure("The file has changed since you chose it. Choose it again.", 400);
    });
    const url = form.getAttribute("action") ?? location.href;
    const reply = await post(url, body, button?.textContent.trim(), "patient" in form.dataset ? PATIENT_MS : undefined);
    if (reply.text) showPage(reply, reply.redirected ? form : null);
  } catch (failure) {
    if (failure.status === 409) await ask(location.href).then(showPage, () => {}); // with what the other person did
    for (const choice of form.querySelectorAll(`[data-after="${failure.reason}"]`)) choice.hidden = false;
    const isUnsure = [0, 503].includes(failure.status);
    complain(failure.message + (isUnsure ? " This may not have been done. Anything that you typed is still here." : ""));
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || !form.matches("[method=post]:not([data-native])")) return;
  event.preventDefault();
  const question = questionFor(form, event.submitter);
  if ((form.ariaBusy && !("urgent" in form.dataset)) || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  const sending = send(form, event.submitter);
  form.inert = form.hasAttribute("id") && !("urgent" in form.dataset); // what was typed now would be lost
  show([]);
  await sending;
  [form.ariaBusy, form.inert] = [null, false];
});

// The second click of a double click could land on another button, once the first has changed the page.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button")?.type === "submit" && event.preventDefault());

export const hasUnsavedWork = () =>
  forms().some((form) => form.querySelector("figure") || (!form.elements.file && [...form.elements].some(isEdited)));
addEventListener("beforeunload", (event) => hasUnsavedWork() && event.preventDefault());

// Back always gets a fresh page, so that one person's consent is never left ticked for the next.
addEventListener("popstate", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("click", (event) => event.target.matches("[data-print]") && print());
