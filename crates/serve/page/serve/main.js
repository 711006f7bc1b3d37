// Takes pictures from the user, by drop, paste, file chooser or pad, and shows a card for each.

import { Card } from "./card.js";
import { Pad } from "./pad.js";

const CLASSES_NAMED = 12;

const byId = (id) => document.getElementById(id);
const answers = byId("answers");

function addFiles(files) {
  const cards = [...files].map((file) => {
    const card = new Card(file.name);
    card.classify(file);
    return card.element;
  });
  answers.prepend(...cards);
}

function acceptFiles() {
  byId("files").addEventListener("change", ({ target }) => {
    addFiles(target.files);
    // Otherwise choosing the same file again would not count as a change.
    target.value = "";
  });
  document.addEventListener("paste", (event) => addFiles(event.clipboardData.files));

  const highlight = (on) => byId("drop").classList.toggle("hovered", on);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    addFiles(event.dataTransfer.files);
  });
}

function acceptDrawings() {
  let card = null;
  const pad = new Pad(byId("pad"), (picture) => {
    card ??= new Card("Your drawing");
    if (answers.firstElementChild !== card.element) answers.prepend(card.element);
    card.classify(picture);
  });
  byId("clear").addEventListener("click", () => {
    pad.clear();
    card?.element.remove();
    card = null;
  });
  byId("drawing").hidden = false;
}

function describe({ title, classes }) {
  document.title = `${title} · Purrceptron`;
  byId("title").textContent = title;
  const unnamed = classes.length - CLASSES_NAMED;
  const names = classes.slice(0, CLASSES_NAMED).join(", ") + (unnamed > 0 ? ` and ${unnamed} more` : "");
  byId("classes").textContent = `Its classes: ${names}`;
}

acceptFiles();
const model = await (await fetch("model")).json();
describe(model);
if (model.grey) acceptDrawings();
