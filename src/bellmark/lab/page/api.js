// Asking the server.
import { unpack } from "./wire.js";

const tab = crypto.randomUUID();

export class Lost extends Error {
  message = "The lab's server does not answer. Start it again with “bellmark lab”: this page keeps your set-up, and will reconnect.";
}

/** The answer, with its `text` as it came. A refusal is thrown with the server's words. */
export async function ask(path, request, signal) {
  const post = { signal, method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ tab, ...request }) };
  let response, text;
  try {
    response = await fetch(`api/${path}`, request && post);
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Lost();
  }
  if (response.status >= 500) throw new Error("The server failed at that. Its terminal shows why.");
  const answer = unpack(text);
  if (!response.ok) throw new Error(answer.error);
  return Object.assign(answer, { text });
}
