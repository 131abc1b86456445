"use strict";

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

async function ask(url, options) {
  const reply = await fetch(url, options);
  if (!reply.ok) throw new Error((await reply.json()).message);
  return reply.text();
}

async function keepLive(part) {
  for (let shown = ""; ; ) {
    await new Promise((resume) => setTimeout(resume, 1000));
    try {
      const html = await ask(part.dataset.live);
      if (html !== shown) {
        const opened = [...part.querySelectorAll("details[open]")].map((each) => each.id);
        part.innerHTML = shown = html; // the server's own template, which has escaped every name
        for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
      }
    } catch (error) {
      shown = "";
      const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
      notice.textContent = error instanceof TypeError ? "The board is not answering." : error.message;
      part.replaceChildren(notice);
    }
  }
}

function guideEnrolment(form) {
  const [capture, files, progress, portraits] = ["capture", "files", "progress", "portraits"].map((id) => document.getElementById(id));
  let capturing = false;

  function post(url, fields) {
    const body = new FormData();
    for (const [name, value] of Object.entries({ csrf: form.elements.csrf.value, ...fields })) body.append(name, value);
    return ask(url, { method: "POST", body });
  }

  async function add(url, fields, waiting) {
    progress.textContent = waiting;
    try {
      portraits.insertAdjacentHTML("beforeend", await post(url, fields));
      return "";
    } catch (error) {
      return `${fields.scan ? `${fields.scan.name}: ` : ""}${error.message} `;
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
      const words = await ask(capture.dataset.progress).catch(() => "");
      if (capturing && words) progress.textContent = words;
      await new Promise((resume) => setTimeout(resume, 300));
    }
  }

  capture.addEventListener("click", async () => {
    if (capturing) return post(capture.dataset.url, { stop: 1 });
    if (!consented()) return;
    [capturing, capture.textContent] = [true, "Stop"];
    showProgress();
    progress.textContent = await add(capture.dataset.url, form.elements.lookalike.checked ? { lookalike: 1 } : {}, "");
    [capturing, capture.textContent] = [false, "Take a scan"];
  });
  addEventListener("pagehide", () => {
    if (capturing) navigator.sendBeacon(capture.dataset.url, new URLSearchParams({ csrf: form.elements.csrf.value, stop: 1 }));
  });
  files.addEventListener("change", async () => {
    if (consented()) {
      let problems = "";
      for (const scan of files.files) problems += await add(files.dataset.url, { scan }, `Reading ${scan.name}\u2026`);
      progress.textContent = problems;
    }
    files.value = "";
  });
  portraits.addEventListener("click", (event) => event.target.closest("[data-discard]")?.closest("figure").remove());
  // A badge reader ends with Enter, which must not save before the pictures have been seen.
  form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.tagName === "INPUT" && event.preventDefault());
}

document.querySelectorAll("[data-live]").forEach(keepLive);
document.querySelectorAll("#enrol").forEach(guideEnrolment);
