// How a class looks, and adding, renaming, merging and deleting classes.

import { byId, make } from "./dom.js";
import { tellFailure } from "./status.js";
import { edit, studio } from "./store.js";

// The golden angle keeps neighbouring classes' colours far apart.
const HUE_STEP = 137.5;
const CLASSES_WITH_KEYS = 9;

export function coloured(element, classIndex) {
  element.style.setProperty("--colour", `oklch(52% .14 ${250 + classIndex * HUE_STEP})`);
  return element;
}

/** A class's colour, with its key if it has one, and its name. */
export function badge(name, classIndex) {
  const key = make("span", { className: "key", ariaHidden: "true" }, classIndex < CLASSES_WITH_KEYS ? classIndex + 1 : "");
  return [coloured(key, classIndex), make("bdi", {}, name)];
}

export function acceptNewClasses() {
  const form = byId("new-classes");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const names = form.elements.names.value.split(",").filter((name) => name.trim());
    edit({ add_classes: names }).then(() => {
      form.reset();
      byId("grid").focus();
    }, tellFailure);
  });
}

export function editClass(name) {
  const [dialog, form] = [byId("class-editor"), byId("rename")];
  const problem = dialog.querySelector(".error");
  const apply = (what) => edit(what).then(() => dialog.close(), ({ message }) => (problem.textContent = message));
  problem.textContent = "";
  form.elements.to.value = name;
  byId("class-names").replaceChildren(...studio.state.classes.map((value) => make("option", { value })));
  form.onsubmit = (event) => {
    event.preventDefault();
    apply({ rename_class: { from: name, to: form.elements.to.value } });
  };
  byId("delete-class").onclick = () => apply({ delete_class: name });
  dialog.showModal();
  form.elements.to.select();
}
