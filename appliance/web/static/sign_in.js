// Signing in again without leaving the page, so that nothing typed is lost.

import { ask, parse } from "./ask.js";

const STILL_MEANT_MS = 60_000;
const dialog = document.getElementById("sign-in");
const form = dialog.querySelector("form");
const tokenIn = (html) => parse(html).querySelector("[name=csrf]").value;
const loginShown = () => document.querySelector("header form").dataset.login;

function useToken(token) {
  for (const field of document.querySelectorAll("[name=csrf]")) field.value = token;
}

form.addEventListener("submit", async (event) => {
  if (event.submitter?.value === "cancel") return;
  event.preventDefault();
  try {
    const body = new FormData(form);
    body.set("csrf", tokenIn((await ask(dialog.dataset.url)).text));
    const { text } = await ask(dialog.dataset.url, { body });
    document.querySelector("header").replaceWith(parse(text).querySelector("header"));
    useToken(tokenIn(text));
    dialog.close("signed in");
  } catch (failure) {
    dialog.querySelector("[role=alert]").textContent = failure.message;
  }
});

// Resolves to whether they signed in.
export function signIn(why) {
  dialog.querySelector("[role=alert]").textContent = why;
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => {
    const closed = () => {
      form.elements.password.value = "";
      resolve(dialog.returnValue === "signed in");
    };
    dialog.addEventListener("close", closed, { once: true });
  });
}

// Posts `body`. If the session has ended it says so, and posts again if the same login soon signs in.
export async function post(url, body, what, waitMs) {
  const send = () => {
    body.set("csrf", document.querySelector("header [name=csrf]").value);
    return ask(url, { body, waitMs });
  };
  try {
    return await send();
  } catch (failure) {
    if (failure.status === 403 && !failure.reason) {
      useToken(tokenIn((await ask(dialog.dataset.url)).text)); // another tab has signed in anew
      return send();
    }
    if (failure.status !== 401) throw failure;
    const [login, askedMs] = [loginShown(), Date.now()];
    const notDone = `You were signed out, so \u201c${what}\u201d was not done.`;
    const signedIn = await signIn(`${notDone} Sign in to do it now.`);
    if (signedIn && loginShown() === login && Date.now() < askedMs + STILL_MEANT_MS) return send();
    failure.message = signedIn ? `${notDone} Press it again if it is still wanted.` : notDone;
    throw failure;
  }
}

document.addEventListener("click", (event) => event.target.matches("[data-sign-in]") && signIn(""));
