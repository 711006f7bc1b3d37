// The pictures on show: selecting them by mouse or keyboard, and labelling the selection.

import { badge, coloured } from "./classes.js";
import { byId, counted, make, sentence } from "./dom.js";
import { Grid } from "./grid.js";
import { tell, tellFailure } from "./status.js";
import { edit, studio } from "./store.js";

function tag(kind, name, ...more) {
  const element = make("span", { className: kind }, make("bdi", {}, name), ...more);
  return coloured(element, studio.state.classes.indexOf(name));
}

function suggestionFor(picture) {
  const suggestion = studio.state.suggestions[picture];
  return suggestion && { name: studio.state.classes[suggestion[0]], percent: suggestion[1] };
}

function enlarge(picture) {
  const dialog = byId("preview");
  const reason = studio.state.unreadable.find(([unreadable]) => unreadable === picture)?.[1];
  dialog.querySelector("h2").textContent = studio.names[picture];
  dialog.querySelector(".error").textContent = reason ? sentence(reason) : "";
  const image = dialog.querySelector("img");
  // The server reads formats, such as HEIC, that a browser may not.
  image.onerror = () => Object.assign(image, { onerror: null, src: `thumbnail/${picture}` });
  image.src = `original/${picture}`;
  dialog.showModal();
}

export class Gallery {
  /** Each selected picture with the suggestion that it showed then, which is the one to accept. */
  #selected = new Map();
  /** The keyboard's place among the pictures, and where a run of selected ones starts. */
  #cursor = 0;
  #anchor = 0;
  #latest = [];
  #grid = new Grid(byId("grid"), {
    create: (picture) => this.#createTile(picture),
    update: (tile, picture) => this.#updateTile(tile, picture),
    // This stops a download that a fast scroll has made needless.
    drop: (tile) => tile.firstChild.removeAttribute("src"),
  });

  constructor() {
    byId("select-all").onclick = () => this.#select(this.#grid.items);
    byId("select-suggested").onclick = () => this.#select(this.#grid.items.filter((picture) => studio.state.labels[picture] === null));
    byId("accept").onclick = () => this.#accept();
    byId("unlabel").onclick = () => this.#labelAs(null);
    byId("deselect").onclick = () => this.#deselect();
  }

  /** Starts at the top, with nothing selected. */
  reset() {
    this.#selected.clear();
    this.#cursor = this.#anchor = byId("grid").scrollTop = 0;
  }

  show(pictures) {
    this.#latest = pictures;
    this.#draw();
  }

  showClasses(classes) {
    const choice = (name, index) => make("button", { type: "button", onclick: () => this.#labelAs(name) }, ...badge(name, index));
    byId("choices").replaceChildren(...classes.map(choice));
  }

  /** What a key does, if anything. */
  actionFor({ key, ctrlKey, metaKey, shiftKey, target }) {
    if (ctrlKey || metaKey) return key === "a" ? () => this.#select(this.#grid.items) : undefined;
    const { columns, items } = this.#grid;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (step) return () => this.#move(step, shiftKey);
    const name = studio.state.classes[key - 1];
    if (name !== undefined) return () => this.#labelAs(name);
    // Space and Enter press a button that has the focus.
    if (target.matches("button") && [" ", "Enter"].includes(key)) return undefined;
    return {
      " ": () => this.#toggle(this.#cursor),
      Enter: () => this.#accept(),
      Delete: () => this.#labelAs(null),
      Backspace: () => this.#labelAs(null),
      Escape: () => this.#deselect(),
      v: () => items.length > 0 && enlarge(items[this.#cursor]),
    }[key];
  }

  #draw() {
    // While the user is choosing, the pictures keep their places.
    const pictures = this.#selected.size > 0 ? this.#grid.items : this.#latest;
    this.#cursor = Math.max(0, Math.min(this.#cursor, pictures.length - 1));
    this.#grid.show(pictures);
    byId("grid").setAttribute("aria-activedescendant", `picture-${pictures[this.#cursor]}`);
    byId("selection").hidden = this.#selected.size === 0;
    byId("keys").hidden = this.#selected.size > 0;
    byId("selection").firstElementChild.textContent = `${this.#selected.size} selected`;
    byId("accept").hidden = ![...this.#selected.values()].some(Boolean);
  }

  #createTile(picture) {
    const name = studio.names[picture];
    const tile = make("div", { className: "tile", id: `picture-${picture}`, role: "option", title: name },
      make("img", { src: `thumbnail/${picture}`, alt: "", draggable: false, onerror: ({ target }) => (target.alt = `Cannot read ${name}`) }),
      make("div", { className: "tags" }));
    tile.onclick = ({ shiftKey }) => {
      byId("grid").classList.remove("by-keyboard");
      this.#cursor = this.#grid.items.indexOf(picture);
      if (shiftKey) this.#selectRun();
      else this.#toggle(this.#cursor);
    };
    tile.ondblclick = () => enlarge(picture);
    return tile;
  }

  #updateTile(tile, picture) {
    const label = studio.state.classes[studio.state.labels[picture]];
    const suggestion = this.#selected.has(picture) ? this.#selected.get(picture) : suggestionFor(picture);
    const tags = [];
    if (suggestion) tags.push(tag("suggested", suggestion.name, make("small", {}, `${suggestion.percent}%`)));
    if (label !== undefined) tags.push(tag("own", label));
    // Replacing what is under the mouse between its press and its release would lose the click.
    const fresh = make("div", { className: "tags" }, ...tags);
    if (!fresh.isEqualNode(tile.lastChild)) tile.lastChild.replaceWith(fresh);
    tile.ariaSelected = this.#selected.has(picture);
    tile.classList.toggle("current", picture === this.#grid.items[this.#cursor]);
  }

  #select(pictures) {
    for (const picture of pictures) {
      if (!this.#selected.has(picture)) this.#selected.set(picture, suggestionFor(picture));
    }
    byId("grid").focus();
    this.#draw();
  }

  #selectRun() {
    const [first, last] = [this.#anchor, this.#cursor].sort((a, b) => a - b);
    this.#select(this.#grid.items.slice(first, last + 1));
  }

  #toggle(index) {
    this.#anchor = index;
    const wasSelected = this.#selected.delete(this.#grid.items[index]);
    this.#select(wasSelected ? [] : this.#grid.items.slice(index, index + 1));
  }

  #deselect() {
    this.#selected.clear();
    this.#select([]);
  }

  #move(step, extendsRun) {
    const grid = byId("grid");
    // The first press only shows where the keyboard is.
    const isShown = grid.classList.contains("by-keyboard");
    if (isShown && this.#grid.items[this.#cursor + step] !== undefined) this.#cursor += step;
    grid.classList.add("by-keyboard");
    this.#grid.reveal(this.#cursor);
    if (extendsRun) return this.#selectRun();
    this.#anchor = this.#cursor;
    this.#select([]);
  }

  /** The selection, or with none the picture that the keyboard is on, each with its suggestion. */
  #targets() {
    const current = this.#grid.items[this.#cursor];
    const usesCursor = this.#selected.size === 0 && byId("grid").classList.contains("by-keyboard") && current !== undefined;
    return usesCursor ? [[current, suggestionFor(current)]] : [...this.#selected];
  }

  #labelAs(name) {
    const done = (pictures) => (name === null ? `Took the label off ${pictures}` : `Labelled ${pictures} as ${name}`);
    this.#label(this.#targets().map(([picture]) => [picture, name]), done);
  }

  #accept() {
    const suggested = this.#targets().filter(([, suggestion]) => suggestion);
    this.#label(suggested.map(([picture, { name }]) => [picture, name]), (pictures) => `Labelled ${pictures} as suggested`);
  }

  async #label(pairs, done) {
    if (pairs.length === 0) return;
    try {
      await edit({ label: pairs });
    } catch (error) {
      return tellFailure(error);
    }
    for (const [picture] of pairs) this.#selected.delete(picture);
    this.#select([]);
    tell(done(counted(pairs.length, "picture")));
  }
}
