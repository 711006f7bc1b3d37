// Small helpers for both pages. Users' names reach a page only as text, never as markup.

export const byId = (id) => document.getElementById(id);

/** A new element. Strings among the `children` become text. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Only certainty is shown as 100%.
export const percent = (share) => `${(100 * (share < 1 ? Math.min(share, 0.999) : 1)).toFixed(1)}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The server's messages are worded for a terminal, with no capital and no full stop. */
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
