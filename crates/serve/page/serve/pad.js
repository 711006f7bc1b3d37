// A canvas to draw on with a mouse, a pen or a finger: white on black, as MNIST's digits are.

// Strokes in MNIST are about two of its 28 pixels wide.
const STROKE_SHARE = 2 / 28;

export class Pad {
  #canvas;
  #context;
  #onPicture;
  #lastPoint = null;
  #clearings = 0;

  /** `onPicture` is given the drawing as a PNG after every stroke. */
  constructor(canvas, onPicture) {
    this.#canvas = canvas;
    this.#onPicture = onPicture;
    this.#context = Object.assign(canvas.getContext("2d"), {
      fillStyle: "black",
      strokeStyle: "white",
      lineCap: "round",
      lineWidth: canvas.width * STROKE_SHARE,
    });
    this.clear();

    canvas.addEventListener("pointerdown", (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drawTo(event);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (event.isPrimary && this.#lastPoint) this.#drawTo(event);
    });
    for (const end of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(end, (event) => {
        if (event.isPrimary && this.#lastPoint) this.#endStroke();
      });
    }
  }

  clear() {
    this.#clearings += 1;
    this.#context.fillRect(0, 0, this.#canvas.width, this.#canvas.height);
  }

  #drawTo({ offsetX, offsetY }) {
    const scale = this.#canvas.width / this.#canvas.clientWidth;
    const point = [offsetX * scale, offsetY * scale];
    this.#context.beginPath();
    // A line of no length may be left undrawn, so a click makes a very short one.
    this.#context.moveTo(...(this.#lastPoint ?? [point[0] - 1, point[1]]));
    this.#context.lineTo(...point);
    this.#context.stroke();
    this.#lastPoint = point;
  }

  #endStroke() {
    this.#lastPoint = null;
    const clearings = this.#clearings;
    this.#canvas.toBlob((picture) => {
      if (clearings === this.#clearings) this.#onPicture(picture);
    });
  }
}
