// The lights' handles. The ring is the sky in front of the face, seen from the camera: its middle
// is the camera's axis and its edge is 90 degrees aside. A light behind the head has the same
// place as its mirror image in front.

const DEGREE = Math.PI / 180;
export const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export const isBehind = (light) => Math.cos(light.azimuth * DEGREE) < -1e-9;

export function placeOf({ azimuth, elevation }) {
  const x = Math.sin(azimuth * DEGREE) * Math.cos(elevation * DEGREE), y = Math.sin(elevation * DEGREE);
  const aside = Math.min(Math.hypot(x, y), 1), reach = aside && Math.asin(aside) / (90 * DEGREE) / aside;
  return [x * reach, y * reach];
}

export function anglesAt([right, up], behind) {
  const reach = Math.hypot(right, up), off = Math.min(reach, 0.99) * 90 * DEGREE;
  const aside = reach && Math.sin(off) / reach, z = Math.cos(off) * (behind ? -1 : 1);
  const tenths = (radians) => Math.round((10 * radians) / DEGREE) / 10;
  return { azimuth: tenths(Math.atan2(right * aside, z)), elevation: tenths(Math.asin(up * aside)) };
}

export class Handles {
  #buttons = [];

  // on: select(index), move(index, angles), settle() and remove(index).
  constructor(layer, on) {
    Object.assign(this, { layer, on });
  }

  // ring: its centre and radius, in the layer's pixels.
  show({ lights, colors, selected, ring, old }) {
    Object.assign(this, { lights, ring });
    while (this.#buttons.length > lights.length) this.#buttons.pop().remove();
    while (this.#buttons.length < lights.length) this.#add(this.#buttons.length);
    const circle = this.layer.querySelector("#ring");
    this.#put(circle, [0, 0]);
    circle.style.width = circle.style.height = `${2 * ring.radius}px`;
    this.#put(this.layer.querySelector("#old-light"), placeOf(old));
    lights.forEach((light, index) => {
      const button = this.#buttons[index];
      const where = `azimuth ${Math.round(light.azimuth)}, elevation ${Math.round(light.elevation)}`;
      this.#put(button, placeOf(light));
      button.style.setProperty("--color", colors[index] ?? "#fff");
      button.classList.toggle("behind", isBehind(light));
      button.ariaPressed = index === selected;
      button.ariaLabel = button.title = `Light ${index + 1}, ${where}. Drag it, or use the arrow keys.`;
    });
  }

  placeAt({ clientX, clientY }) {
    const { left, top } = this.layer.parentNode.getBoundingClientRect(), { x, y, radius } = this.ring;
    return [(clientX - left - x) / radius, (y - clientY + top) / radius];
  }

  #put(element, [right, up]) {
    const { x, y, radius } = this.ring;
    element.style.transform = `translate(${x + right * radius}px, ${y - up * radius}px)`;
  }

  #add(index) {
    const button = Object.assign(document.createElement("button"), { className: "handle", textContent: index + 1 });
    const moveTo = (place) => this.on.move(index, anglesAt(place, isBehind(this.lights[index])));
    button.onfocus = () => this.on.select(index);
    button.onpointerdown = (event) => {
      this.on.select(index);
      button.setPointerCapture(event.pointerId);
    };
    button.onpointermove = (event) => button.hasPointerCapture(event.pointerId) && moveTo(this.placeAt(event));
    button.onlostpointercapture = button.onkeyup = () => this.on.settle();
    button.onkeydown = (event) => {
      const step = KEY_STEPS[event.key], reach = event.shiftKey ? 0.2 : 0.05;
      if (step) moveTo(placeOf(this.lights[index]).map((at, axis) => at + reach * step[axis]));
      else if (event.key === "Delete" || event.key === "Backspace") this.on.remove(index);
      else return;
      event.preventDefault();
    };
    this.#buttons.push(button);
    this.layer.append(button);
  }
}
