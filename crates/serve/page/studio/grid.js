// A scrolling grid of squares. Only those in sight exist, so 20,000 scroll as well as 20.

import { make } from "./dom.js";

const SMALLEST_SIDE = 104;
const USUAL_SIDE = 140;
const SPARE_ROWS = 1;

export class Grid {
  items = [];
  columns = 1;
  #side = USUAL_SIDE;
  #tiles = new Map();
  #sheet = make("div");
  #scroller;
  #tile;

  /** `tile` can `create` an item's element, `update` it, and `drop` it when it is out of sight. */
  constructor(scroller, tile) {
    this.#scroller = scroller;
    this.#tile = tile;
    scroller.append(this.#sheet);
    scroller.addEventListener("scroll", () => this.#place());
    new ResizeObserver(() => this.#place()).observe(scroller);
  }

  show(items) {
    this.items = items;
    this.#place();
    for (const [item, element] of this.#tiles) this.#tile.update(element, item);
  }

  /** Scrolls just enough to show the item at `index`. */
  reveal(index) {
    const top = Math.floor(index / this.columns) * this.#side;
    const { scrollTop, clientHeight } = this.#scroller;
    this.#scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + this.#side - clientHeight));
  }

  #place() {
    const width = this.#sheet.clientWidth;
    const columns = Math.max(1, Math.floor(width / USUAL_SIDE), Math.min(3, Math.floor(width / SMALLEST_SIDE)));
    const side = Math.max(1, Math.floor(width / columns));
    [this.columns, this.#side] = [columns, side];
    this.#sheet.style.setProperty("--side", `${side}px`);
    this.#sheet.style.height = `${Math.ceil(this.items.length / columns) * side}px`;

    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(0, Math.floor(scrollTop / side) - SPARE_ROWS) * columns;
    const end = (Math.ceil((scrollTop + clientHeight) / side) + SPARE_ROWS) * columns;
    const inSight = this.items.slice(first, end);
    for (const [item, element] of this.#tiles) {
      if (inSight.includes(item)) continue;
      this.#tile.drop(element);
      element.remove();
      this.#tiles.delete(item);
    }
    inSight.forEach((item, offset) => {
      const [row, column] = [Math.floor((first + offset) / columns), (first + offset) % columns];
      Object.assign(this.#elementOf(item).style, { top: `${row * side}px`, left: `${column * side}px` });
    });
  }

  #elementOf(item) {
    if (!this.#tiles.has(item)) {
      const element = this.#tile.create(item);
      this.#tile.update(element, item);
      this.#tiles.set(item, this.#sheet.appendChild(element));
    }
    return this.#tiles.get(item);
  }
}
