// The contrast panel. The window is in the files' own values, one for 8-bit images and one for deeper ones.

import { byId } from "./dom.js";
import { setView } from "./settings.js";
import { activePane, onChange, state } from "./state.js";

const BINS = 64;
const KEYS = ["low", "high", "gamma"];
let painted = {};

function setWindow(window, { picture } = activePane()) {
  setView({ contrast: { ...state.view.contrast, [picture.depth]: window } });
}

export const autoContrast = (pane) => setWindow(pane.picture.between(0.005, 0.995), pane);
export const resetContrast = (pane) => setWindow(null, pane);

function edit(key, value) {
  const window = { ...activePane().picture?.window, [key]: value };
  if (window.high > window.low && window.gamma > 0) setWindow(window);
}

function paintHistogram(picture, from, to) {
  const canvas = byId("histogram");
  const context = canvas.getContext("2d");
  const counts = new Array(BINS).fill(0);
  for (const value of picture.values)
    counts[Math.min(BINS - 1, Math.floor(((value - from) / (to - from)) * BINS))] += 1;
  const { low, high } = picture.window;
  const [width, tallest] = [canvas.width / BINS, Math.max(...counts)];
  context.clearRect(0, 0, canvas.width, canvas.height);
  counts.forEach((count, bin) => {
    const value = from + ((bin + 0.5) / BINS) * (to - from);
    context.fillStyle = value >= low && value <= high ? "#7d8798" : "#363c48";
    context.fillRect(bin * width, canvas.height, width - 2, -Math.sqrt(count / tallest) * canvas.height);
  });
}

function paint() {
  const { picture } = activePane();
  const { contrast } = state.view;
  if (!picture || (painted.picture === picture && painted.contrast === contrast)) return;
  const { window, fullWindow } = picture;
  const previous = painted.picture === picture ? painted : { from: fullWindow.low, to: fullWindow.high };
  const [from, to] = [Math.min(previous.from, window.low), Math.max(previous.to, window.high)];
  painted = { picture, contrast, from, to };
  for (const key of KEYS) {
    if (key !== "gamma") Object.assign(byId(`${key}-slider`), { min: from, max: to, step: to - from > 20 ? 1 : "any" });
    byId(`${key}-slider`).value = window[key];
    byId(key).value = Number(window[key].toPrecision(5));
  }
  paintHistogram(picture, from, to);
}

export function mountContrast() {
  for (const key of KEYS) {
    const [slider, field] = [byId(`${key}-slider`), byId(key)];
    slider.oninput = () => edit(key, slider.valueAsNumber);
    slider.onpointerup = () => slider.blur();
    field.onchange = () => {
      edit(key, field.valueAsNumber);
      field.blur();
    };
  }
  onChange(paint);
}
