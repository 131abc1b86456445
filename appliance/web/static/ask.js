// Requests to the board, and the messages that tell the operator how they went.

const ANSWER_MS = 20_000;
const GOOD_NEWS_MS = 5000;

export class Failure extends Error {
  constructor(message, status = 0, reason = null) {
    super(message);
    Object.assign(this, { status, reason }); // a status of 0 means that no answer came
  }
}

export async function ask(url, { body, waitMs = ANSWER_MS } = {}) {
  let reply, text;
  try {
    reply = await fetch(url, { method: body ? "POST" : "GET", body, signal: AbortSignal.timeout(waitMs) });
    text = await reply.text();
  } catch {
    throw new Failure("The board is not answering.");
  }
  if (reply.ok) return { text, url: reply.url, redirected: reply.redirected };
  const isOurs = reply.headers.get("Content-Type") === "application/json";
  const { message, reason } = isOurs ? JSON.parse(text) : { message: reply.statusText };
  throw new Failure(message, reply.status, reason);
}

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

const messages = document.getElementById("messages");
messages.addEventListener("click", (event) => event.target.closest("button")?.parentElement.remove());

// Good news goes away by itself. Bad news stays until it is dismissed, or something else is tried.
export function show(notices) {
  messages.replaceChildren(...notices);
  for (const notice of messages.querySelectorAll(".good")) setTimeout(() => notice.remove(), GOOD_NEWS_MS);
}

export function complain(text) {
  const notice = document.getElementById("complaint").content.firstElementChild.cloneNode(true);
  notice.prepend(text);
  show([notice]);
}

show([...messages.children]);
