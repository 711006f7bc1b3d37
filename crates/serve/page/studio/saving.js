// Saving the model, its ONNX file and sorted copies.

import { byId } from "./dom.js";
import { ask } from "./server.js";

// Saving waits for the features of every picture, which in a large folder takes long.
const PATIENCE = 3_600_000;

export function offerSaving() {
  const dialog = byId("saving");
  byId("open-saving").onclick = () => {
    for (const button of dialog.querySelectorAll(".product button:enabled")) button.nextElementSibling.textContent = "";
    dialog.showModal();
  };
  for (const row of dialog.querySelectorAll(".product")) {
    const [button, outcome] = [row.querySelector("button"), row.querySelector("output")];
    const report = (textContent, className = "") => Object.assign(outcome, { textContent, className });
    button.onclick = async () => {
      button.disabled = true;
      report("Working…", "note");
      await ask("deliver", row.dataset.product, PATIENCE).then(({ path }) => report(path, "path"), ({ message }) => report(message, "error"));
      button.disabled = false;
    };
  }
}
