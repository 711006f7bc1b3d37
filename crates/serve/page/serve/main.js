// Takes pictures from the user, by drop, paste, file chooser or pad, and shows a card for each.

import { Card } from "./card.js";
import { byId } from "./dom.js";
import { acceptFiles } from "./intake.js";
import { Pad } from "./pad.js";
import { ask, keepAsking, server } from "./server.js";

const CLASSES_NAMED = 12;
const CHECK_EVERY = 2000;

const answers = byId("answers");
const cardOf = new WeakMap();

function newCard(name) {
  const card = new Card(name);
  cardOf.set(card.element, card);
  return card;
}

function addFiles(files) {
  const cards = files.map((file) => newCard(file.name));
  answers.prepend(...cards.map((card) => card.element));
  const reveal = () => cards[0].element.scrollIntoView({ block: "nearest" });
  reveal();
  // The first card grows when its answer comes.
  cards.map((card, index) => card.classify(files[index]))[0].then(reveal);
}

function acceptDrawings() {
  let card = null;
  const pad = new Pad(byId("pad"), async (picture) => {
    card ??= newCard("Your drawing");
    if (answers.firstElementChild !== card.element) answers.prepend(card.element);
    await card.classify(picture);
    // Scrolling to the card would pull the pad from under the pen, so its answer comes here too.
    byId("drawn").textContent = card?.headline ?? "";
  });
  byId("clear").addEventListener("click", () => {
    pad.clear();
    card?.element.remove();
    card = null;
    byId("drawn").textContent = "";
  });
}

function describe({ title, classes, grey }) {
  const unnamed = classes.length - CLASSES_NAMED;
  const names = classes.slice(0, CLASSES_NAMED).join(", ") + (unnamed > 0 ? ` and ${unnamed} more` : "");
  document.title = `${title} · Purrceptron`;
  byId("title").textContent = title;
  byId("classes").textContent = `Its classes: ${names}`;
  byId("drawing").hidden = !grey;
}

// Every answer on the page is then the new model's, under the new model's name.
server.addEventListener("replaced", async () => {
  byId("drawn").textContent = "";
  for (const element of answers.children) cardOf.get(element)?.askAgain();
  describe(await ask("model"));
});

acceptFiles(byId("files"), addFiles);
acceptDrawings();
let isDescribed = false;
keepAsking(() => "model", (model) => {
  if (!isDescribed) describe(model);
  isDescribed = true;
}, CHECK_EVERY);
