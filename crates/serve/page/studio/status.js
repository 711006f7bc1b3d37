// What the page says of progress, of the score, and of what was just done.

import { byId, counted, make, sentence } from "./dom.js";

const TOAST_TIME = 4000;

let toastTimer;

export function tell(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_TIME);
}

export const tellFailure = (error) => tell(error.message);

function showTask(task) {
  byId("task").hidden = !task;
  if (!task) return;
  const [words, bar] = byId("task").children;
  words.textContent = task.what;
  if (task.total > 0) bar.value = task.done / task.total;
  else bar.removeAttribute("value");
}

// The figure, what it is, and how to take it.
function scoreInWords(score) {
  if (!score) return ["", "No score yet", "Label a few pictures of two classes, and the model tests itself on them."];
  const whole = (share) => `${Math.round(100 * share)}%`;
  const [low, high] = score.interval.map(whole);
  return [
    whole(score.accuracy),
    "right",
    `on your ${counted(score.total, "label")}, each hidden from the model in turn; likely ${low} to ${high}. ` +
      "Labelling the hard ones first makes this read low.",
  ];
}

export function showStatus(state) {
  document.title = `${state.title} · Purrceptron studio`;
  byId("title").textContent = state.title;
  byId("undo").disabled = !state.can_undo;
  byId("open-trying").disabled = byId("open-saving").disabled = !state.has_model;
  byId("notices").replaceChildren(...state.notices.map((notice) => make("p", {}, sentence(notice))));
  showTask(state.task);

  byId("score").ariaBusy = !state.is_assessed;
  scoreInWords(state.score).forEach((words, index) => {
    const part = byId("score").children[index];
    // A screen reader would read it out again.
    if (part.textContent !== words) part.textContent = words;
  });
}
