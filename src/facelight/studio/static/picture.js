// The picture on the stage: what part of the photo it shows, where, and drawing it.

import { KEY_STEPS } from "./handles.js";
import { newest } from "./server.js";

const MARGIN = 16;
const HANDLE_ROOM = 24;
const DRAG_PIXELS = 1000;
const MOST_PIXELS = 4096;
const SETTLE_MS = 250;
const clamp = (value, low, high) => Math.max(Math.min(value, high), low);

export function draw(canvas, bitmap) {
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  canvas.getContext("2d", { alpha: false }).drawImage(bitmap, 0, 0);
  bitmap.close();
}

export class Picture {
  photo;
  middle; // of what is shown at 100%, in the photo's pixels; undefined while all of it is shown
  #isSharp = false;
  #timer;

  // on: wanted(), which gives the look and faces; drawn(colors); moved(); and failed(error).
  constructor(canvas, on) {
    Object.assign(this, { canvas, on, stage: canvas.parentNode });
    this.request = newest(2, () => this.#fetch(), (...answer) => this.#show(...answer), on.failed);
    new ResizeObserver(() => on.moved()).observe(this.stage);
    canvas.onpointerdown = (event) => this.middle && canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.#pan(-event.movementX, -event.movementY);
    };
    canvas.onkeydown = (event) => {
      const step = KEY_STEPS[event.key];
      if (step) this.#pan(60 * step[0], -60 * step[1]);
    };
  }

  // The part of the photo that is shown, the stage's pixels to one of its own, and its corner.
  get view() {
    const size = this.photo.size, room = [this.stage.clientWidth, this.stage.clientHeight];
    const fitted = Math.min(...room.map((side, axis) => Math.max(side - 2 * MARGIN, 16) / size[axis]));
    const scale = this.middle ? 1 / devicePixelRatio : fitted;
    const sides = size.map((side, axis) => (this.middle ? clamp(Math.floor(room[axis] / scale), 16, Math.min(side, MOST_PIXELS)) : side));
    const start = sides.map((side, axis) => (this.middle ? clamp(Math.round(this.middle[axis] - side / 2), 0, size[axis] - side) : 0));
    const corner = sides.map((side, axis) => Math.round((room[axis] - side * scale) / 2));
    return { start, sides, scale, corner, room };
  }

  // Round a face, but never so far out that a handle would leave the stage.
  ringAbout([left, top, right, bottom]) {
    const { start, scale, corner, room } = this.view, most = Math.min(...room) / 2 - HANDLE_ROOM;
    const middle = [(left + right) / 2, (top + bottom) / 2].map((at, axis) => corner[axis] + (at - start[axis]) * scale);
    const toEdge = Math.min(...middle, ...middle.map((at, axis) => room[axis] - at)) - HANDLE_ROOM;
    const radius = clamp(Math.min(toEdge, 1.6 * (bottom - top) * scale), 0.45 * most, most);
    const [x, y] = middle.map((at, axis) => clamp(at, radius + HANDLE_ROOM, room[axis] - radius - HANDLE_ROOM));
    return { x, y, radius };
  }

  update() {
    this.#isSharp = false;
    this.canvas.ariaBusy = true;
    clearTimeout(this.#timer);
    this.request();
  }

  #pan(right, down) {
    if (!this.middle) return;
    const { start, sides, scale } = this.view;
    this.middle = [right, down].map((step, axis) => start[axis] + sides[axis] / 2 + step / scale);
    this.on.moved();
  }

  async #fetch() {
    const view = this.view, { start, sides, scale } = view;
    const full = clamp(Math.round(Math.max(...sides) * Math.min(scale * devicePixelRatio, 1)), 16, MOST_PIXELS);
    const longest = this.#isSharp ? full : Math.min(full, DRAG_PIXELS);
    const part = [...start, start[0] + sides[0], start[1] + sides[1]];
    const response = await this.photo.ask("preview", { ...this.on.wanted(), longest, part });
    const colors = JSON.parse(response.headers.get("Light-Colors"));
    return { bitmap: await createImageBitmap(await response.blob()), view, colors, isFull: longest === full };
  }

  #show({ bitmap, view, colors, isFull }, isLast) {
    const [width, height] = view.sides.map((side) => `${side * view.scale}px`);
    Object.assign(this.canvas.style, { left: `${view.corner[0]}px`, top: `${view.corner[1]}px`, width, height });
    draw(this.canvas, bitmap);
    this.canvas.hidden = false;
    this.on.drawn(colors);
    if (!isLast) return;
    this.canvas.ariaBusy = !isFull;
    // While things move the picture is drawn small, and once they rest, at the screen's own size.
    if (isFull) return;
    this.#timer = setTimeout(() => {
      this.#isSharp = true;
      this.request();
    }, SETTLE_MS);
  }
}
