// What both pages need: building elements from text, and calling the server.

const SECONDS_TO_WAIT = 20;

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, and never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The path is relative, so that the pages work behind a proxy at a sub-path. */
export async function send(path, body) {
  const key = byId("key").value.trim();
  if (/[^ -~]/.test(key)) throw new Refused("That is not the key.", 401);
  try {
    const reply = await fetch(path, {
      method: body === undefined ? "GET" : "POST",
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      body,
      signal: AbortSignal.timeout(SECONDS_TO_WAIT * 1000),
    });
    return { status: reply.status, text: await reply.text() };
  } catch (error) {
    throw new Refused(error.name === "TimeoutError"
      ? `The server did not answer in ${SECONDS_TO_WAIT} seconds. Try again.`
      : "Cannot reach the server. Check that it is running, and try again.");
  }
}

export async function call(path, values) {
  const { status, text } = await send(path, values && JSON.stringify(values));
  let content;
  try {
    content = JSON.parse(text);
  } catch {
    // A proxy's own error page.
  }
  if (status === 200 && content) return content;
  throw new Refused(content?.error?.message ?? `The server failed (${status}). Try again.`, status);
}
