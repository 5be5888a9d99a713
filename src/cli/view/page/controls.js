// The menus and sliders. Each one's id is the name of its edit.

import { send } from "./connection.js";

const numberOf = (slider) => document.getElementById(`${slider.id}-number`);

/** The number that is being typed, which frames must leave alone. */
let draft = null;

export function listenToControls() {
  for (const menu of document.querySelectorAll("select")) {
    menu.onchange = () => send({ [menu.id]: menu.value });
  }
  for (const slider of document.querySelectorAll("input[type=range]")) {
    const number = numberOf(slider);
    slider.oninput = () => {
      number.value = slider.value;
      send({ [slider.id]: slider.valueAsNumber });
    };
    number.oninput = () => (draft = number);
    number.onblur = () => (draft = null);
    number.onchange = () => {
      draft = null;
      if (Number.isFinite(number.valueAsNumber)) send({ [slider.id]: number.valueAsNumber });
    };
  }
  document.getElementById("reset").onclick = () => send("reset");
}

/** Sets each control to what is in force. */
export function showControls(controls) {
  for (const [id, state] of Object.entries(controls)) {
    (state.options ? showMenu : showSlider)(document.getElementById(id), state);
  }
  for (const id of ["tonemap", "exposure", "exposure-number"]) {
    document.getElementById(id).disabled = controls.pass.value !== "image";
  }
}

function showMenu(menu, { value, options }) {
  if (!menu.length) menu.append(...options.map((option) => new Option(option)));
  if (menu.value !== value) menu.value = value;
}

function showSlider(slider, { value, min, max }) {
  const [number, brief] = [numberOf(slider), Number(value.toPrecision(4))];
  if (number !== draft && number.valueAsNumber !== brief) number.value = brief;
  // The range takes in a value that was typed, but must not change under the pointer.
  if (!slider.matches(":active")) [slider.min, slider.max] = [Math.min(min, Math.floor(brief)), Math.max(max, brief)];
  slider.value = brief;
}
