// Trying the model as it now is, on a file or on the live camera.

import { Camera } from "./camera.js";
import { Card } from "./card.js";
import { byId, pause } from "./dom.js";

const REST_BETWEEN_FRAMES = 100;

const dialog = byId("trying");
const camera = new Camera(dialog);

function showCard(name) {
  const card = new Card(name);
  byId("tried").replaceChildren(card.element);
  return card;
}

async function watchLive() {
  await camera.start();
  if (!camera.isOn) return;
  const card = showCard("Live camera");
  byId("try-live").ariaPressed = true;
  while (camera.isOn && card.element.isConnected) {
    await card.classify(await camera.frame());
    await pause(REST_BETWEEN_FRAMES);
  }
  byId("try-live").ariaPressed = camera.isOn;
}

export function tryFile(file) {
  camera.stop();
  showCard(file.name).classify(file);
}

export function offerTrying() {
  byId("open-trying").onclick = () => {
    byId("tried").replaceChildren();
    dialog.showModal();
  };
  byId("try-file").onclick = () => byId("files").click();
  byId("try-live").onclick = () => (camera.isOn ? camera.stop() : watchLive());
}
