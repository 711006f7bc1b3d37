// The camera, shown in a dialog's video. It is on only while that dialog is open.

export class Camera {
  #dialog;
  #video;

  constructor(dialog) {
    this.#dialog = dialog;
    this.#video = dialog.querySelector("video");
    dialog.addEventListener("close", () => this.stop());
  }

  get isOn() {
    return Boolean(this.#video.srcObject);
  }

  /** If it cannot, the dialog says why. */
  async start() {
    const problem = this.#dialog.querySelector(".error");
    problem.textContent = "";
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
      this.stop();
      Object.assign(this.#video, { srcObject: stream, hidden: false });
      await this.#video.play();
    } catch {
      this.stop();
      problem.textContent = "The camera cannot be used. Check that there is one, and that this page may use it.";
    }
    // It may have been closed while the browser was asking for permission.
    if (!this.#dialog.open) this.stop();
  }

  stop() {
    for (const track of this.#video.srcObject?.getTracks() ?? []) track.stop();
    Object.assign(this.#video, { srcObject: null, hidden: true });
  }

  /** What it sees now, as a JPEG. */
  frame() {
    const canvas = new OffscreenCanvas(this.#video.videoWidth, this.#video.videoHeight);
    canvas.getContext("2d").drawImage(this.#video, 0, 0);
    return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
  }
}
