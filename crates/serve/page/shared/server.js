// Asking the server, and noticing when it is gone, stalled or replaced.

import { byId, pause, sentence } from "./dom.js";

const LOST = "purr does not answer. Is it still running?";
const PATIENCE_FOR_NEWS = 5000;

let instance = null;

/** It sends "replaced" when another server answers at this address. */
export const server = new EventTarget();

/** The answer's JSON. A `body`, which is a file or a value, makes it a POST. Errors are for the user. */
export async function ask(address, body, patience = 120_000) {
  const request = { signal: AbortSignal.timeout(patience) };
  if (body instanceof Blob) Object.assign(request, { method: "POST", body });
  else if (body !== undefined) {
    const headers = { "Content-Type": "application/json" };
    Object.assign(request, { method: "POST", body: JSON.stringify(body), headers });
  }

  let response, answer;
  try {
    response = await fetch(address, request);
    answer = await response.json();
  } catch {
    throw new Error(LOST);
  }
  const earlier = instance;
  instance = response.headers.get("purr-instance");
  if (earlier !== null && earlier !== instance) server.dispatchEvent(new Event("replaced"));
  if (!response.ok) throw new Error(sentence(answer.error));
  return answer;
}

/** Asks again and again, with a banner for as long as that fails. */
export async function keepAsking(address, onAnswer, rest) {
  const banner = byId("lost");
  while (true) {
    try {
      await onAnswer(await ask(address(), undefined, PATIENCE_FOR_NEWS));
      banner.hidden = true;
    } catch (error) {
      Object.assign(banner, { textContent: error.message, hidden: false });
    }
    await pause(banner.hidden ? rest : 1000);
  }
}
