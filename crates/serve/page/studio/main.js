// The studio's page: which view is open, the lists that lead to the others, and the keys.

import { addFiles, offerCamera } from "./adding.js";
import { acceptNewClasses, badge, editClass } from "./classes.js";
import { byId, make } from "./dom.js";
import { Gallery } from "./gallery.js";
import { acceptFiles } from "./intake.js";
import { offerSaving } from "./saving.js";
import { showStatus, tell, tellFailure } from "./status.js";
import { follow, onChange, studio, undo } from "./store.js";
import { offerTrying, tryFile } from "./trying.js";
import { VIEWS, openGroups, viewOfClass } from "./views.js";

const gallery = new Gallery();
let view = VIEWS.all;
let group = 0;
let classesShown = null;

function open(newView, newGroup = 0) {
  [view, group] = [newView, newGroup];
  gallery.reset();
  draw(studio.state);
  byId("grid").focus();
}

/** Keeps the buttons that are there already, so that news from the server costs no click or focus. */
function showLinks(list, links) {
  links.forEach(({ content, count, isOpen, onclick }, index) => {
    const button = list.children[index] ?? list.appendChild(make("button", { type: "button" }));
    Object.assign(button, { onclick, ariaCurrent: isOpen });
    [...content, make("small", {}, count)].forEach((part, place) => {
      const old = button.children[place];
      if (!old) button.append(part);
      else if (!old.isEqualNode(part)) old.replaceWith(part);
    });
  });
  while (list.children.length > links.length) list.lastChild.remove();
}

function drawLinks(state) {
  showLinks(byId("views"), Object.values(VIEWS).map((one) => ({
    content: [make("bdi", {}, one.title)],
    count: (one.count?.(state) ?? one.pictures(state).length).toLocaleString("en"),
    isOpen: one === view,
    onclick: () => open(one),
  })));

  const counts = state.classes.map(() => ({ own: 0, suggested: 0 }));
  state.labels.forEach((label, picture) => {
    if (label !== null) counts[label].own += 1;
    else if (state.suggestions[picture]) counts[state.suggestions[picture][0]].suggested += 1;
  });
  showLinks(byId("classes"), counts.map(({ own, suggested }, index) => ({
    content: badge(state.classes[index], index),
    count: suggested > 0 ? `${own} + ${suggested} suggested` : own,
    isOpen: state.classes[index] === view.className,
    onclick: () => open(viewOfClass(state.classes[index])),
  })));

  byId("groups").hidden = view !== VIEWS.groups;
  showLinks(byId("groups"), (view === VIEWS.groups ? openGroups(state) : []).map((pictures, index) => ({
    content: [make("img", { src: `thumbnail/${pictures[0]}`, alt: `Group ${index + 1}` })],
    count: pictures.length,
    isOpen: index === group,
    onclick: () => open(VIEWS.groups, index),
  })));
}

function draw(state) {
  if (view.className !== undefined && !state.classes.includes(view.className)) return open(VIEWS.all);
  if (view === VIEWS.groups) group = Math.max(0, Math.min(group, openGroups(state).length - 1));
  if (JSON.stringify(state.classes) !== classesShown) gallery.showClasses(state.classes);
  classesShown = JSON.stringify(state.classes);
  drawLinks(state);

  const pictures = view.pictures(state, group);
  byId("view-title").textContent = view.title;
  byId("hint").textContent = view.hint(state);
  byId("empty").textContent = state.task && state.labels.length > 0 ? "The model is still looking at the pictures." : view.empty;
  byId("empty").hidden = pictures.length > 0;
  byId("select-all").hidden = pictures.length === 0 || view.className !== undefined;
  byId("edit-class").hidden = byId("select-suggested").hidden = view.className === undefined;
  gallery.show(pictures);
}

const undoLatest = () => undo().then(() => tell("Undone"), tellFailure);

document.addEventListener("keydown", (event) => {
  if (!studio.state || event.altKey || event.target.matches("input") || document.querySelector("dialog[open]")) return;
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  const action = isUndo ? undoLatest : gallery.actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

byId("undo").onclick = undoLatest;
byId("add").onclick = () => byId("files").click();
byId("edit-class").onclick = () => editClass(view.className);
acceptFiles(byId("files"), (files) => (byId("trying").open ? tryFile(files[0]) : addFiles(files, view.className)));
acceptNewClasses();
offerCamera(() => view.className);
offerTrying();
offerSaving();
onChange(showStatus);
onChange(draw);
follow();
