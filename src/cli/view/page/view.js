// Shows the latest frame and how far it can be trusted, and copies or saves it.

import { connection, followFrames, isAwaiting, pause, reportFailure, request } from "./connection.js";
import { listenToControls, showControls } from "./controls.js";
import { listenToGestures } from "./gestures.js";

const $ = (id) => document.getElementById(id);
const canvas = $("canvas");

const PHASES = { preview: "Preview", refining: "Refining", converged: "Converged" };
const OUTDATED = "The picture is of the last version that loaded. Fix or restore the file, and it reloads by itself.";
const INCOMPLETE = "The picture was made in spite of this. Fix or restore the file, and it reloads by itself.";
const LOST_EDIT = "A change was made while gpurt did not answer. The controls show what is in force.";

/** The frame that is on show: its `view`, its `picture` and that picture's `file`. */
let shown = {};

async function showFrame({ view, picture }, file) {
  if (picture) {
    const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
    [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
    showPicture(view, picture);
  }
  showView(view);
  shown = { view, picture, file };
}

function showPicture(view, { phase, samples, frame_seconds, paths_per_second }) {
  const brief = (value, options) => value.toLocaleString("en", { maximumSignificantDigits: 3, ...options });
  canvas.style.setProperty("--aspect", view.width / view.height);
  write("size", `${canvas.width} × ${canvas.height}`);
  write("samples", samples ? `${samples} of ${view.samples} samples` : "");
  write("frame", frame_seconds < 1 ? `${brief(1000 * frame_seconds)} ms` : `${brief(frame_seconds)} s`);
  write("rate", brief(paths_per_second, { notation: "compact" }));
  $("progress").value = phase === "converged" ? 1 : samples / view.samples;
}

function showView(view) {
  document.title = `${view.scene} – gpurt`;
  for (const id of ["scene", "device", "toml", "command"]) write(id, view[id]);
  write("warnings", view.warnings.join("\n"));
  // A bare model has no scene file to paste tables in.
  $("copy").hidden = view.is_model;
  if (view.is_model) showText($("command"));
}

/** Shows all that depends on the connection as well as on the frame. */
function showStatus() {
  const [{ view, picture }, { trouble, lostEdit }] = [shown, connection];
  const [state, ...notice] = status();
  document.body.dataset.state = state;
  write("state", state);
  write("errors", notice.join("\n\n"));
  write("lost", lostEdit ? LOST_EDIT : "");
  // A frame that left before an edit arrived must not undo it.
  if (view && !isAwaiting(view)) showControls(view.controls);
  $("exr").disabled = !picture || picture.phase === "preview" || Boolean(trouble);
  $("png").disabled = $("exr").disabled && !isPngAtHand();
}

/** A word for the state, then the paragraphs of any notice. */
function status() {
  const { view, picture } = shown;
  if (connection.trouble) return ["Disconnected", connection.trouble];
  if (!view) return ["Starting"];
  if (view.errors.length) return [view.busy ?? "Error", ...view.errors, ...(view.is_outdated ? [OUTDATED] : [])];
  if (view.busy) return [view.busy];
  if (view.new_warnings.length) return ["Warning", ...view.new_warnings, INCOMPLETE];
  return [isAwaiting(view) && picture?.phase !== "preview" ? "Updating" : (PHASES[picture?.phase] ?? "Starting")];
}

/** Leaves text alone that has not changed, so that a selection in it survives. */
function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** The panel has room for one of the texts that can be copied. */
function showText(source) {
  for (const text of [$("toml"), $("command")]) text.hidden = text !== source;
}

/** The text stays selected, for the user to copy, if the browser refuses. */
async function copy(button, source) {
  showText(source);
  getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  getSelection().empty();
  write(button.id, "Copied");
  await pause(1200);
  write(button.id, button.dataset.label);
}

/** The last frame is the very PNG that gpurt would send again. */
function isPngAtHand() {
  return shown.picture?.phase === "converged";
}

async function save(format) {
  const { scene, controls } = shown.view;
  const parts = [scene.replace(/\.[^.]*$/, ""), controls.pass.value !== "image" && controls.pass.value, format];
  const file = format === "png" && isPngAtHand() ? shown.file : new Blob([(await request(`image.${format}`)).bytes]);
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: parts.filter(Boolean).join(".") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

for (const [button, source] of [[$("copy"), $("toml")], [$("copy-command"), $("command")]]) {
  button.dataset.label = button.textContent;
  button.onclick = () => copy(button, source);
}
for (const format of ["png", "exr"]) $(format).onclick = () => save(format).catch(reportFailure);
listenToControls();
listenToGestures();
connection.onchange = showStatus;
followFrames(showFrame);
