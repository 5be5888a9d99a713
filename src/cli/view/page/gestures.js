// Moving the camera with a mouse, fingers or the keyboard. Drags are sent in heights of the picture.

import { send } from "./connection.js";

const [stage, canvas, ring] = ["stage", "canvas", "ring"].map((id) => document.getElementById(id));

/** A press that moves fewer CSS pixels is a click. */
const CLICK_SLOP = 4;
/** The zoom, in doublings, for each of `WheelEvent.deltaMode`'s units: a pixel, a line and a page. */
const WHEEL_DOUBLINGS = [0.002, 0.06, 1];
/** Browsers report a pinch on a touchpad as Ctrl and a wheel, with 100 pixels for a factor of e. */
const PINCH_DOUBLINGS = Math.LOG2E / 100;
/** For one event, so that a flick of the wheel or Ctrl with a real one does not lose the scene. */
const MOST_DOUBLINGS = 1;

/** An arrow key drags this far, which orbits by 5°. */
const KEY_DRAG = 1 / 36;
const KEY_ZOOM = 2 ** 0.25;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = {
  "+": () => send({ zoom: 1 / KEY_ZOOM }),
  "=": () => send({ zoom: 1 / KEY_ZOOM }),
  "-": () => send({ zoom: KEY_ZOOM }),
  _: () => send({ zoom: KEY_ZOOM }),
  Enter: () => focusOn([0.5, 0.5]),
  Home: () => send("reset"),
};

/** The last place of each pointer that is down, by its id. */
const pointers = new Map();
/** What they have done since the first went down: "click", "drag" or "pinch". */
let gesture = null;

export function listenToGestures() {
  stage.onpointerdown = press;
  stage.onpointermove = move;
  stage.onpointerup = release;
  stage.onlostpointercapture = (event) => pointers.delete(event.pointerId);
  // Cancelling `pointerdown` instead would make Firefox drop a second finger.
  stage.onmousedown = stage.oncontextmenu = (event) => event.preventDefault();
  stage.onwheel = scroll;
  canvas.onkeydown = type;
}

function press(event) {
  canvas.focus({ preventScroll: true, focusVisible: false });
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.clientX, event.clientY]);
  gesture = pointers.size > 1 ? "pinch" : "click";
}

function move(event) {
  const [from, to] = [pointers.get(event.pointerId), [event.clientX, event.clientY]];
  if (!from || !canvas.clientHeight || distance(from, to) < (gesture === "click" ? CLICK_SLOP : 0.01)) return;
  pointers.set(event.pointerId, to);
  const drag = to.map((pixels, axis) => (pixels - from[axis]) / canvas.clientHeight);
  if (gesture !== "pinch") {
    gesture = "drag";
    send({ [event.shiftKey || event.buttons !== 1 ? "pan" : "orbit"]: drag });
  } else if (pointers.size === 2) {
    // The point between the fingers pans, and their spread zooms. A finger that is left over does nothing.
    const other = [...pointers.values()].find((place) => place !== to);
    const spread = (place) => Math.max(distance(place, other), CLICK_SLOP);
    send({ pan: drag.map((share) => share / 2) });
    send({ zoom: spread(from) / spread(to) });
  }
}

function release({ pointerId, button, clientX, clientY }) {
  if (!pointers.has(pointerId) || gesture !== "click" || button !== 0) return;
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const point = [(clientX - left) / width, (clientY - top) / height];
  if (point.every((share) => share >= 0 && share < 1)) focusOn(point);
}

function scroll(event) {
  event.preventDefault();
  const doublings = event.deltaY * (event.ctrlKey ? PINCH_DOUBLINGS : WHEEL_DOUBLINGS[event.deltaMode]);
  send({ zoom: 2 ** Math.max(-MOST_DOUBLINGS, Math.min(doublings, MOST_DOUBLINGS)) });
}

function type(event) {
  const [arrow, action] = [ARROWS[event.key], KEYS[event.key]];
  if (event.ctrlKey || event.altKey || event.metaKey || !(arrow || action)) return;
  event.preventDefault();
  if (action) action();
  else send({ [event.shiftKey ? "pan" : "orbit"]: arrow.map((sign) => sign * KEY_DRAG) });
}

/** The point is in shares of the picture's width and height. */
function focusOn([x, y]) {
  send({ focus: [x, y] });
  ring.style.left = `${canvas.offsetLeft + x * canvas.clientWidth}px`;
  ring.style.top = `${canvas.offsetTop + y * canvas.clientHeight}px`;
  ring.animate({ opacity: [1, 0], scale: [1.4, 0.6] }, { duration: 500, easing: "ease-out" });
}

function distance([x1, y1], [x2, y2]) {
  return Math.hypot(x2 - x1, y2 - y1);
}
