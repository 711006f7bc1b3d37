// The page's copy of how the studio stands. Only the server changes it, so whatever the page shows
// as done is on disk, and two tabs agree.

import { ask, keepAsking } from "./server.js";

/** `state` is the server's latest view, and `names` has the path of each of its pictures. */
export const studio = { state: null, names: [] };

const listeners = [];
let lastChange = Promise.resolve();

export const onChange = (listener) => listeners.push(listener);

async function take(state) {
  const first = studio.names.length;
  if (first < state.labels.length) {
    (await ask(`names/${first}`)).forEach((name, index) => (studio.names[first + index] = name));
  }
  if (state.version <= (studio.state?.version ?? 0)) return;
  studio.state = state;
  for (const listener of listeners) listener(state);
}

/** Changes are sent one at a time, so that they happen in the order in which they were made. */
function change(address, body) {
  const sent = lastChange.then(() => ask(address, body)).then(take);
  lastChange = sent.catch(() => {});
  return sent;
}

export const edit = (what) => change("edit", what);
export const undo = () => change("undo", {});

export function follow() {
  keepAsking(() => `view/${studio.state?.version ?? 0}`, take, 30);
}
