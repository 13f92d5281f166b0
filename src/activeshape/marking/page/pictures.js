// An image's pixels, and the same through the contrast window. A JPEG comes as its file, any other as raw samples.

import { request } from "./api.js";
import { clamp } from "./dom.js";
import { state } from "./state.js";

const CACHED = 4;
const TONES = 4096;
const SURVEY_SIDE = 128;
const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, float32: Float32Array };
const cache = new Map();

export function loadPicture(id) {
  const picture = cache.get(id) ?? fetchPicture(id);
  cache.delete(id);
  cache.set(id, picture);
  if (cache.size > CACHED) cache.delete(cache.keys().next().value);
  picture.catch(() => cache.delete(id));
  return picture;
}

async function fetchPicture(id) {
  const response = await request(`images/${id}/pixels`);
  if (!response.headers.has("X-Samples")) {
    const bitmap = await createImageBitmap(await response.blob());
    return new Picture({ width: bitmap.width, height: bitmap.height, channels: 4, depth: "shallow", bitmap });
  }
  const { type, ...layout } = JSON.parse(response.headers.get("X-Samples"));
  const raw = new ARRAYS[type](await response.arrayBuffer());
  return new Picture({ ...layout, depth: type === "uint8" ? "shallow" : "deep", raw });
}

function samplesOf(bitmap, width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.imageSmoothingEnabled = false;
  context.drawImage(bitmap, 0, 0, width, height);
  return context.getImageData(0, 0, width, height).data;
}

export class Picture {
  constructor(fields) {
    Object.assign(this, fields);
  }

  get samples() {
    return (this.raw ??= samplesOf(this.bitmap, this.width, this.height));
  }

  // A sorted sample of the values, for the histogram and the automatic window.
  get values() {
    if (!this.sorted) {
      const { channels } = this;
      const samples = this.bitmap ? samplesOf(this.bitmap, SURVEY_SIDE, SURVEY_SIDE) : this.raw;
      const pixels = samples.length / channels;
      const count = Math.min(pixels, SURVEY_SIDE ** 2);
      const pixel = (i) => (count === pixels ? i : Math.floor(((i * 0.6180339887) % 1) * pixels));
      const green = channels > 1 ? 1 : 0;
      this.sorted = Float32Array.from({ length: count }, (_, i) => samples[pixel(i) * channels + green]).sort();
    }
    return this.sorted;
  }

  between(lowShare, highShare) {
    const [low, high] = [lowShare, highShare].map((share) => this.values[Math.round(share * (this.values.length - 1))]);
    return { low, high: high > low ? high : low + 1, gamma: 1 };
  }

  get fullWindow() {
    return this.depth === "shallow" ? { low: 0, high: 255, gamma: 1 } : this.between(0, 1);
  }

  get window() {
    return state.view.contrast?.[this.depth] ?? this.plainWindow ?? this.fullWindow;
  }

  // Something that a canvas can draw. It is the same object for as long as the window is the same.
  get shown() {
    const { low, high, gamma } = this.window;
    if (this.bitmap && low === 0 && high === 255 && gamma === 1) return this.bitmap;
    const key = `${low} ${high} ${gamma}`;
    if (this.rendered?.key !== key) this.rendered = { key, canvas: this.render(low, high, gamma) };
    return this.rendered.canvas;
  }

  render(low, high, gamma) {
    const { samples, channels, width, height } = this;
    const tones = Uint8ClampedArray.from({ length: TONES + 1 }, (_, i) => 255 * (i / TONES) ** (1 / gamma));
    const gain = TONES / (high - low);
    const tone = (value) => tones[clamp((value - low) * gain, 0, TONES) | 0];
    const output = new ImageData(width, height);
    const { data } = output;
    for (let from = 0, to = 0; to < data.length; from += channels, to += 4) {
      const red = (data[to] = tone(samples[from]));
      data[to + 1] = channels > 1 ? tone(samples[from + 1]) : red;
      data[to + 2] = channels > 1 ? tone(samples[from + 2]) : red;
      data[to + 3] = 255;
    }
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext("2d").putImageData(output, 0, 0);
    return canvas;
  }
}
