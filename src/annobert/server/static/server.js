// Calling the server, and asking for a key when it wants one.

import { byId } from "./dom.js";

const SECONDS_TO_WAIT = 20;
// Two servers may share an origin behind a proxy, and must not get each other's keys.
const KEY = `annobert key for ${new URL(".", location).pathname}`;

export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the server surely did nothing, and would say the same again. */
  get isFinal() {
    return this.status >= 400 && this.status < 500 && ![408, 429].includes(this.status);
  }
}

const storedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

function forgetKey() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

let signingIn = null;

function signIn(problem) {
  signingIn ??= new Promise((resolve) => {
    const focused = document.activeElement;
    const show = (isShown) => {
      byId("sign-in").hidden = !isShown;
      byId("page").hidden = isShown;
      byId("signed-in").textContent = byId("key").value = "";
      byId("sign-out").hidden = isShown;
    };
    show(true);
    byId("key-problem").textContent = problem;
    byId("key").focus();
    byId("sign-in").onsubmit = (event) => {
      event.preventDefault();
      const key = byId("key").value.trim();
      if (!/^[ -~]+$/.test(key)) {
        byId("key-problem").textContent = "That is not a key.";
        return;
      }
      forgetKey();
      (byId("remember").checked ? localStorage : sessionStorage).setItem(KEY, key);
      show(false);
      focused.focus({ preventScroll: true });
      signingIn = null;
      resolve();
    };
  });
  return signingIn;
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined; // A proxy's own error page, or the metrics.
  }
}

async function sendOnce(path, body, headers) {
  try {
    const reply = await fetch(path, {
      method: body === undefined ? "GET" : "POST",
      headers,
      body,
      signal: AbortSignal.timeout(SECONDS_TO_WAIT * 1000),
    });
    const text = await reply.text();
    // The server challenges whenever it is the key that it refuses.
    return { status: reply.status, text, content: parsed(text), wantsKey: reply.headers.has("WWW-Authenticate") };
  } catch (error) {
    throw new Refused(error.name === "TimeoutError"
      ? `The server did not answer in ${SECONDS_TO_WAIT} seconds.`
      : "The server cannot be reached.");
  }
}

/** The path is relative, so that the pages work behind a proxy at a sub-path. */
export async function send(path, body, headers = {}) {
  for (;;) {
    const key = storedKey();
    const reply = await sendOnce(path, body, key ? { ...headers, Authorization: `Bearer ${key}` } : headers);
    if (!reply.wantsKey) return reply;
    if (reply.status === 401) forgetKey();
    await signIn(key ? reply.content?.error?.message ?? "That key was refused." : "");
  }
}

export async function call(path, values) {
  const { status, content } = await send(path, values && JSON.stringify(values));
  if (status === 200 && content) return content;
  throw new Refused(content?.error?.message ?? `The server failed (${status}).`, status);
}

export function showSignedIn(name, isLead) {
  byId("signed-in").textContent = isLead ? `${name} · lead` : name ?? "";
}

byId("sign-out").hidden = !storedKey();
byId("sign-out").onclick = () => {
  forgetKey();
  location.reload();
};
