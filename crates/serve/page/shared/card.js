// One picture and the model's answer.

import { make, percent } from "./dom.js";
import { ask } from "./server.js";

const CLASSES_UNFOLDED = 5;
const LONGEST_LARGE_HEADLINE = 16;

const MARKUP = `
  <div class="pictures">
    <figure class="given"><img alt=""><figcaption class="note">Your picture</figcaption></figure>
    <figure class="seen" hidden><img alt=""><figcaption class="note">What it saw</figcaption></figure>
    <figure class="looked" hidden><img class="under" alt=""><img class="heat" alt=""><figcaption class="note">Where it looked</figcaption></figure>
  </div>
  <div>
    <p class="name note"></p>
    <h2 class="verdict"><bdi class="label">…</bdi> <span class="probability"></span></h2>
    <p class="doubt note" hidden></p>
    <p class="error" hidden></p>
    <button class="retry" type="button" hidden>Try again</button>
    <ol class="ranking"></ol>
    <details hidden><summary></summary><ol class="ranking"></ol></details>
  </div>
  <button class="remove quiet" type="button" aria-label="Remove">×</button>`;

function row([name, probability]) {
  const bar = make("i");
  bar.style.width = percent(probability);
  return make("li", {},
    make("bdi", { className: "class" }, name),
    make("span", { className: "track" }, bar),
    make("span", { className: "share" }, percent(probability)));
}

// The headline, its probability, and a remark on it.
function verdict({ label, labels, probability, unfamiliar, near_tie }) {
  if (unfamiliar) return ["None of these", "", "It is unlike the training pictures, so these shares mean little."];
  if (labels !== undefined) {
    return [labels.join(", ") || "No label", "", "Each label is a yes or no of its own, so the shares need not add up."];
  }
  if (near_tie !== undefined) return [`${label} or ${near_tie}`, "", "It is a near tie."];
  return [label, percent(probability), ""];
}

export class Card {
  element = make("article", { className: "card", innerHTML: MARKUP });
  #picture = null;
  #askings = 0;

  constructor(name) {
    this.#part(".name").textContent = name;
    const given = this.#part(".given img");
    given.onload = () => URL.revokeObjectURL(given.src);
    // The server reads formats, such as TIFF, that a browser may not.
    given.onerror = () => (this.#part(".given").hidden = true);
    this.#part(".retry").onclick = () => this.askAgain();
    this.#part(".remove").onclick = () => this.element.remove();
  }

  /** The answer in a few words, or nothing if there is none. */
  get headline() {
    const words = [".label", ".probability"].map((part) => this.#part(part).textContent);
    return this.#part(".verdict").hidden ? "" : words.filter(Boolean).join(" · ");
  }

  classify(picture) {
    this.#picture = picture;
    this.#part(".given img").src = URL.createObjectURL(picture);
    return this.askAgain();
  }

  async askAgain() {
    const asking = ++this.#askings;
    const answer = await ask("inspect", this.#picture).catch(({ message }) => ({ error: message }));
    // A drawing changes while its answer is on the way.
    if (asking === this.#askings) this.#show(answer);
  }

  #show({ prediction, seen, heat, error }) {
    this.#part(".error").textContent = error ?? "";
    for (const part of [".error", ".retry"]) this.#part(part).hidden = !error;
    for (const part of [".verdict", ".doubt", ".seen", ".looked"]) this.#part(part).hidden = Boolean(error);
    this.#rank(prediction?.probabilities ?? {});
    if (error) return;
    this.#part(".seen img").src = this.#part(".under").src = seen;
    this.#part(".heat").src = heat;
    const [label, probability, doubt] = verdict(prediction);
    this.#part(".label").textContent = label;
    this.#part(".verdict").classList.toggle("long", label.length > LONGEST_LARGE_HEADLINE);
    this.#part(".probability").textContent = probability;
    this.#part(".doubt").textContent = doubt;
    this.element.classList.toggle("unfamiliar", Boolean(prediction.unfamiliar));
  }

  #rank(probabilities) {
    const rows = Object.entries(probabilities).sort(([, a], [, b]) => b - a).map(row);
    const longestName = Math.max(0, ...Object.keys(probabilities).map((name) => name.length));
    this.element.style.setProperty("--name-length", longestName);
    const folded = rows.splice(CLASSES_UNFOLDED);
    this.#part(".ranking").replaceChildren(...rows);
    this.#part("details .ranking").replaceChildren(...folded);
    this.#part("summary").textContent = `${folded.length} more`;
    this.#part("details").hidden = folded.length === 0;
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}
