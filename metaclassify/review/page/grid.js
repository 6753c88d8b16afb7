// A scrolling grid that holds only the cards in sight, however long its list is.

import { element } from "page/dom.js";

const LEAST_CARD_WIDTH = 200;
const CAPTION_HEIGHT = 62;
const MAX_HEIGHT = 8_000_000; // Browsers cannot lay out an element that is much taller.

export class Grid {
  columns = 1;
  #rowHeight = 1;
  #revealed = 0;
  #keys = [];
  #cells = new Map();
  #viewport;
  #onMove;
  #sheet = element("div.sheet");
  #window = element("div.window");

  /** `onMove` is called whenever other cells have come into sight. */
  constructor(viewport, onMove) {
    this.#viewport = viewport;
    this.#onMove = onMove;
    this.#sheet.append(this.#window);
    viewport.append(this.#sheet);
    viewport.onscroll = () => this.#draw();
    new ResizeObserver(() => this.reveal(this.#revealed)).observe(viewport);
  }

  /** The cells in sight, by key. */
  get cells() {
    return this.#cells;
  }

  set keys(keys) {
    this.#keys = keys;
    this.#draw();
  }

  reveal(place) {
    this.#revealed = place;
    this.#draw();
    const top = Math.floor(place / this.columns) * this.#rowHeight;
    const least = top + this.#rowHeight - this.#viewport.clientHeight;
    const wanted = Math.min(top, Math.max(least, this.#top));
    if (wanted !== this.#top) this.#viewport.scrollTop = wanted / this.#stretch;
    this.#draw();
  }

  get #height() {
    return Math.ceil(this.#keys.length / this.columns) * this.#rowHeight;
  }

  /** How many pixels of the grid one pixel of scrolling passes. */
  get #stretch() {
    const visible = this.#viewport.clientHeight;
    return Math.max(1, (this.#height - visible) / (MAX_HEIGHT - visible));
  }

  get #top() {
    return this.#viewport.scrollTop * this.#stretch;
  }

  #draw() {
    const width = this.#sheet.clientWidth;
    if (!width) return;
    this.columns = Math.max(2, Math.floor(width / LEAST_CARD_WIDTH));
    this.#rowHeight = Math.round((0.72 * width) / this.columns) + CAPTION_HEIGHT;
    this.#sheet.style.height = `${Math.min(this.#height, MAX_HEIGHT)}px`;

    const firstRow = Math.max(0, Math.floor(this.#top / this.#rowHeight) - 1);
    const rows = Math.ceil(this.#viewport.clientHeight / this.#rowHeight) + 3;
    const offset = this.#viewport.scrollTop - this.#top + firstRow * this.#rowHeight;
    Object.assign(this.#window.style, {
      top: `${offset}px`,
      gridTemplateColumns: `repeat(${this.columns}, minmax(0, 1fr))`,
      gridAutoRows: `${this.#rowHeight}px`,
    });
    this.#hold(this.#keys.slice(firstRow * this.columns, (firstRow + rows) * this.columns));
  }

  #hold(keys) {
    const held = [...this.#cells.keys()];
    if (keys.length === held.length && keys.every((key, at) => key === held[at])) return;
    const cells = new Map(
      keys.map((key) => [key, this.#cells.get(key) ?? element("article.card")]),
    );
    for (const [key, cell] of this.#cells) {
      // Dropping the address cancels a download that would delay the pictures in sight.
      if (!cells.has(key)) cell.querySelector("img")?.removeAttribute("src");
    }
    this.#cells = cells;
    this.#window.replaceChildren(...cells.values());
    this.#onMove();
  }
}
