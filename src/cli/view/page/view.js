// The server holds all of the view's state. This page shows its frames, and sends it edits.

const $ = (id) => document.getElementById(id);
const [stage, canvas] = [$("stage"), $("canvas")];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A press that moves fewer CSS pixels is a click. */
const CLICK_SLOP = 4;
/** The zoom, in doublings, for each of `WheelEvent.deltaMode`'s units: a pixel, a line and a page. */
const WHEEL_DOUBLINGS = [0.002, 0.06, 1];

/** The heading of the frame that is on show. */
let shown = { number: 0 };

// Frames

async function followFrames() {
  for (;;) {
    try {
      const response = await fetch(`frame?${shown.number}`);
      if (!response.ok) throw new Error(await response.text());
      if (response.status === 200) await show(new Uint8Array(await response.arrayBuffer()));
    } catch (error) {
      shown.number = 0;
      showState("Disconnected", [`No frames from gpurt: ${error.message}`]);
      await pause(1000);
    }
    // A browser has few connections for each server, so a tab in the background gives its own up when it can.
    while (document.hidden && shown.picture?.phase === "converged") await pause(250);
  }
}

/** A frame is a line of JSON, then an image file. */
async function show(frame) {
  const end = frame.indexOf("\n".charCodeAt(0));
  const heading = JSON.parse(new TextDecoder().decode(frame.subarray(0, end)));
  if (heading.picture) {
    const bitmap = await createImageBitmap(new Blob([frame.subarray(end + 1)]), { colorSpaceConversion: "none" });
    [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
    showPicture(heading);
  }
  showView(heading);
  shown = heading;
}

function showPicture({ view, picture }) {
  const { phase, samples, frame_seconds, paths_per_second } = picture;
  const brief = (value, options) => value.toLocaleString("en", { maximumSignificantDigits: 3, ...options });
  canvas.style.setProperty("--aspect", view.width / view.height);
  write("size", `${canvas.width} × ${canvas.height}`);
  write("samples", samples ? `${samples} of ${view.samples} samples` : "");
  write("frame", frame_seconds < 1 ? `${brief(1000 * frame_seconds)} ms` : `${brief(frame_seconds)} s`);
  write("rate", brief(paths_per_second, { notation: "compact" }));
  $("progress").value = phase === "converged" ? 1 : samples / view.samples;
  $("png").disabled = $("exr").disabled = phase === "preview";
}

function showView({ view, picture }) {
  const phases = { preview: "Preview", refining: "Refining", converged: "Converged" };
  showState(view.busy ?? (view.errors.length ? "Error" : phases[picture?.phase]), view.errors);
  document.title = `${view.scene} – gpurt`;
  write("scene", view.scene);
  write("device", view.device);
  write("warnings", view.warnings.join("\n"));
  write("toml", view.camera);

  for (const [name, { value, options }] of Object.entries(view.controls)) {
    const control = $(name);
    if (options && !control.length) control.append(...options.map((option) => new Option(option)));
    // A frame that left before an edit arrived must not undo it. An edit that failed must be undone.
    const isNews = value !== shown.view?.controls[name].value || view.errors.length;
    if (isNews && !control.matches(":active")) control.value = value;
  }
  const { exposure, pass } = view.controls;
  write("stops", exposure.value.toLocaleString("en", { signDisplay: "exceptZero", maximumFractionDigits: 1 }));
  $("exposure").disabled = $("tonemap").disabled = pass.value !== "image";
}

function showState(state, errors) {
  document.body.dataset.state = state;
  write("state", state ?? "");
  write("errors", errors.join("\n\n"));
}

/** Leaves text alone that has not changed, so that a selection in it survives. */
function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// Edits

const unsent = [];
let sending = false;

/** One request is under way at a time, which keeps edits in order. */
async function send(edit) {
  unsent.push(edit);
  if (sending) return;
  sending = true;
  while (unsent.length) {
    // `followFrames` reports a lost connection.
    await fetch("edits", { method: "POST", body: JSON.stringify(unsent.splice(0, 256)) }).catch(() => {});
  }
  sending = false;
}

for (const select of document.querySelectorAll("select")) {
  select.onchange = () => send({ [select.id]: select.value });
}
for (const slider of document.querySelectorAll("input")) {
  slider.oninput = () => send({ [slider.id]: slider.valueAsNumber });
}
$("reset").onclick = () => send("reset");

$("copy").onclick = async () => {
  getSelection().selectAllChildren($("toml"));
  await navigator.clipboard.writeText($("toml").textContent);
  getSelection().empty();
  write("copy", "Copied");
  await pause(1200);
  write("copy", "Copy as TOML");
};

for (const format of ["png", "exr"]) {
  $(format).onclick = () => {
    const { scene, controls } = shown.view;
    const parts = [scene.replace(/\.[^.]*$/, ""), controls.pass.value !== "image" && controls.pass.value, format];
    const download = parts.filter(Boolean).join(".");
    Object.assign(document.createElement("a"), { href: `image.${format}`, download }).click();
  };
}

// Gestures

/** The pointer's last place, and whether it has left the place where it was pressed. */
let press = null;

stage.onpointerdown = (event) => {
  if (event.target === $("errors") || !event.isPrimary) return;
  event.preventDefault();
  stage.setPointerCapture(event.pointerId);
  press = { x: event.clientX, y: event.clientY, dragged: false };
};

stage.onpointermove = (event) => {
  if (!press || !event.isPrimary) return;
  const drag = [event.clientX - press.x, event.clientY - press.y];
  if (!press.dragged && Math.hypot(...drag) < CLICK_SLOP) return;
  press = { x: event.clientX, y: event.clientY, dragged: true };
  const gesture = event.shiftKey || event.buttons !== 1 ? "pan" : "orbit";
  send({ [gesture]: drag.map((pixels) => pixels / canvas.clientHeight) });
};

stage.onpointerup = (event) => {
  if (press && !press.dragged && event.button === 0) focusOn(event);
};

stage.onlostpointercapture = () => (press = null);
stage.oncontextmenu = (event) => event.target === $("errors");

stage.onwheel = (event) => {
  if (event.target === $("errors")) return;
  event.preventDefault();
  send({ zoom: 2 ** (event.deltaY * WHEEL_DOUBLINGS[event.deltaMode]) });
};

function focusOn({ clientX, clientY }) {
  const [image, frame] = [canvas.getBoundingClientRect(), stage.getBoundingClientRect()];
  const point = [(clientX - image.left) / image.width, (clientY - image.top) / image.height];
  if (!point.every((share) => share >= 0 && share < 1)) return;
  send({ focus: point });
  Object.assign($("ring").style, { left: `${clientX - frame.left}px`, top: `${clientY - frame.top}px` });
  $("ring").animate({ opacity: [1, 0], scale: [1.4, 0.6] }, { duration: 500, easing: "ease-out" });
}

followFrames();
