// New pictures for the folder, from files or the camera.

import { Camera } from "./camera.js";
import { byId, counted, make } from "./dom.js";
import { ask } from "./server.js";
import { tell, tellFailure } from "./status.js";
import { edit, studio } from "./store.js";

const upload = async (name, file) => (await ask(`add/${encodeURIComponent(name)}`, file)).picture;

/** They get the class of that name, if one is given. */
export async function addFiles(files, className) {
  const [added, failures] = [[], []];
  for (const file of files) {
    tell(`Adding ${file.name}`);
    await upload(file.name, file).then((picture) => added.push(picture), ({ message }) => failures.push(`${file.name}: ${message}`));
  }
  const leftOut = failures.length > 0 ? ` Left out ${counted(failures.length, "file")}. ${failures[0]}` : "";
  tell(`Added ${counted(added.length, "picture")}.${leftOut}`);
  if (className !== undefined) await edit({ label: added.map((picture) => [picture, className]) }).catch(tellFailure);
}

/** `currentClass` gives the class to offer first. */
export function offerCamera(currentClass) {
  const dialog = byId("camera");
  const [camera, label, tally] = [new Camera(dialog), dialog.querySelector("select"), dialog.querySelector("output")];
  let taken = 0;

  byId("open-camera").onclick = async () => {
    const options = studio.state.classes.map((name) => make("option", { value: name, selected: name === currentClass() }, name));
    label.replaceChildren(make("option", { value: "" }, "No label"), ...options);
    [taken, tally.textContent, byId("shutter").disabled] = [0, "", true];
    dialog.showModal();
    await camera.start();
    byId("shutter").disabled = !camera.isOn;
    byId("shutter").focus();
  };

  byId("shutter").onclick = async () => {
    const [className, time] = [label.value, new Date().toISOString().replace(/\D/g, "")];
    try {
      const picture = await upload(`capture-${time}.jpg`, await camera.frame());
      if (className) await edit({ label: [[picture, className]] });
      tally.textContent = `${counted(++taken, "picture")} taken`;
    } catch ({ message }) {
      dialog.querySelector(".error").textContent = message;
    }
  };
}
