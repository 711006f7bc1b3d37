// One picture and the model's answer. Names reach the page only as textContent, never as markup.

const CLASSES_UNFOLDED = 5;

const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// Only certainty is shown as 100%.
const percent = (share) => `${(100 * (share < 1 ? Math.min(share, 0.999) : 1)).toFixed(1)}%`;

async function inspect(picture) {
  try {
    const response = await fetch("inspect", { method: "POST", body: picture });
    return await response.json();
  } catch {
    return { error: "It could not be sent. Is it a file, and is purr serve still running?" };
  }
}

function row([name, probability]) {
  const item = fromTemplate("row");
  const label = item.querySelector(".class");
  label.textContent = label.title = name;
  item.querySelector("i").style.width = percent(probability);
  item.querySelector(".share").textContent = percent(probability);
  return item;
}

// The headline, its probability, and why there is none.
function verdict({ label, probability, unfamiliar, near_tie }) {
  if (unfamiliar) return ["None of these", "", "It is unlike the training pictures, so these shares mean little."];
  if (near_tie !== undefined) return [`${label} or ${near_tie}`, "", "It is a near tie."];
  return [label, percent(probability), ""];
}

export class Card {
  element = fromTemplate("card");
  #latest = null;

  constructor(name) {
    this.#part(".name").textContent = name;
    const given = this.#part(".given img");
    given.onload = () => URL.revokeObjectURL(given.src);
    // The server reads formats, such as TIFF, that a browser may not.
    given.onerror = () => (this.#part(".given").hidden = true);
  }

  async classify(picture) {
    this.#latest = picture;
    this.#part(".given img").src = URL.createObjectURL(picture);
    const { prediction, seen, heat, error } = await inspect(picture);
    // A drawing changes while its answer is on the way.
    if (picture !== this.#latest) return;

    this.#part(".error").textContent = error ?? "";
    this.#part(".error").hidden = !error;
    for (const part of [".verdict", ".doubt", ".seen", ".looked"]) this.#part(part).hidden = Boolean(error);
    this.#rank(prediction?.probabilities ?? {});
    if (error) return;
    this.#part(".seen img").src = this.#part(".under").src = seen;
    this.#part(".heat").src = heat;
    const [label, probability, doubt] = verdict(prediction);
    this.#part(".label").textContent = label;
    this.#part(".probability").textContent = probability;
    this.#part(".doubt").textContent = doubt;
    this.element.classList.toggle("unfamiliar", prediction.unfamiliar);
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
