// One tile of the contact sheet: an object or a point, turned and scaled like all the others.

import { picture } from "./api.js";
import { byId, setPath, setText } from "./dom.js";
import { draftsSettling, toggleSkipped } from "./editing.js";
import { edit } from "./edits.js";
import { accepted, confirmed, hasPlace, isGuess, isSettled, objectWith, placedAt } from "./marks.js";
import { unaccepted, withObject } from "./marks.js";
import { paintCloseUp, paintObject, toneOf } from "./painting.js";
import { cleared } from "./panes.js";
import { refitObject } from "./predictions.js";
import { changed, landmarkIds, located, nameOf, state } from "./state.js";
import { boundsOf } from "./viewport.js";

const CLOSE_UP = 0.6; // radii across the tile of a single point
const LONE_RADIUS = 100; // pixels, for an object with too few points to have a size
const MARGIN = 0.1;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const centreOf = (points) => ({ x: mean(points.map(({ x }) => x)), y: mean(points.map(({ y }) => y)) });
const times = (a, z) => ({ x: a.x * z.x - a.y * z.y, y: a.y * z.x + a.x * z.y });
const over = (z, a) => times({ x: a.x / (a.x ** 2 + a.y ** 2), y: -a.y / (a.x ** 2 + a.y ** 2) }, z);
const minus = (z, w) => ({ x: z.x - w.x, y: z.y - w.y });

// The complex number that turns and scales these points like the mean shape, whose radius is 1.
function alignment(points, meanShape) {
  const pairs = points.filter(([id]) => meanShape[id]).map(([id, point]) => [point, meanShape[id]]);
  const [own, usual] = [0, 1].map((side) => {
    const places = pairs.map((pair) => pair[side]);
    const centre = centreOf(places);
    return places.map((place) => minus(place, centre));
  });
  const [size, usualSize] = [own, usual].map((places) => Math.sqrt(mean(places.map(({ x, y }) => x * x + y * y))));
  if (!(size > 1 && usualSize > 0)) return { x: 1 / LONE_RADIUS, y: 0 };
  const turn = centreOf(own.map(({ x, y }, index) => times({ x, y: -y }, usual[index])));
  const angle = Math.atan2(turn.y, turn.x);
  return { x: (Math.cos(angle) * usualSize) / size, y: (Math.sin(angle) * usualSize) / size };
}

export class Tile {
  constructor([image, object, landmark], size, meanShape) {
    Object.assign(this, { image, object, landmark, size, meanShape });
    this.root = byId("tile").content.firstElementChild.cloneNode(true);
    this.canvas = this.root.querySelector("canvas");
    this.canvas.style.height = `${size.height}px`;
    this.root.style.width = `${size.width}px`;
  }

  get sheet() {
    return state.sheets.get(this.image);
  }

  get item() {
    return this.sheet?.shown.objects[this.object];
  }

  // From the image to the tile, as a * z + b. It is worked out once, so that the picture stays under an edit.
  findPose() {
    const points = located(this.item?.points ?? {});
    if (!points.length) return null;
    const turn = alignment(points, this.meanShape);
    const { width, height } = this.size;
    const box = boundsOf(points.map(([, point]) => times(turn, point)));
    const usual = boundsOf([...Object.values(this.meanShape), { x: -0.5, y: -0.5 }, { x: 0.5, y: 0.5 }]);
    const whole = (1 - 2 * MARGIN) * Math.min(width / (usual.right - usual.left), height / (usual.bottom - usual.top));
    const point = this.item.points[this.landmark];
    const [gain, middle] = hasPlace(point) ? [width / CLOSE_UP, times(turn, point)] : [whole, box];
    return {
      a: times({ x: gain, y: 0 }, turn),
      b: { x: width / 2 - gain * middle.x, y: height / 2 - gain * middle.y },
    };
  }

  toTile = (point) => minus(times(this.pose.a, point), { x: -this.pose.b.x, y: -this.pose.b.y });
  toImage = (place) => over(minus(place, this.pose.b), this.pose.a);

  async load() {
    this.pose = this.findPose();
    const density = Math.min(2, devicePixelRatio);
    const size = [this.size.width, this.size.height].map((side) => Math.round(side * density));
    const { a, b } = this.pose ?? {};
    const pose = a && [a.x * density, a.y * density, b.x * density - 0.5, b.y * density - 0.5];
    await picture("tile", { image: this.image, size, pose, stretch: Boolean(this.landmark) }).then(
      (bitmap) => (this.bitmap = bitmap),
      (error) => (this.problem = error.message),
    );
    changed();
  }

  // The words in the corner, and the name of their colour.
  verdict() {
    const [{ item }, point] = [this, this.item?.points[this.landmark]];
    if (this.sheet.content.skipped) return ["skipped", "missing"];
    if (this.sheet.content.empty) return ["no object", "accepted"];
    if (!item) return [this.problem ? "unreadable" : "no prediction", "unsure"];
    const points = this.landmark ? [point] : landmarkIds().map((id) => item.points[id]);
    if (this.landmark ? !isGuess(point) : item.accepted && points.every((each) => each && !isGuess(each))) {
      return this.landmark ? [point?.state ?? "open", toneOf(point)] : ["accepted", "accepted"];
    }
    if (item.doubtful && !this.landmark) return ["doubtful", "unsure"];
    if (points.some((each) => each?.state === "unchecked")) return ["unchecked", "unchecked"];
    if (points.every((each) => each?.confidence === undefined)) return ["predicted", "fair"];
    const confidence = mean(points.map((each) => (each && !isGuess(each) ? 1 : (each?.confidence ?? 0))));
    return [
      `${point?.absent ? "absent " : ""}${Math.round(confidence * 100)}%`,
      toneOf({ state: "predicted", confidence }),
    ];
  }

  paint(named) {
    const { root, sheet, bitmap } = this;
    const wanted = [sheet?.shown, bitmap, this.problem, this.aim, state.list.content, state.bare];
    if (this.painted?.every((value, index) => value === wanted[index])) return;
    this.painted = wanted;
    const name = state.images.get(this.image).name;
    setPath(root.querySelector(".path"), name);
    setText(root.querySelector(".which"), named ? (nameOf(this.landmark) ?? "") : "");
    if (!sheet) return;
    const [words, tone] = this.verdict();
    setText(root.querySelector(".note"), words);
    root.className = `tile ${tone}${this.landmark ? " point" : ""}`;
    const context = cleared(this.canvas, this.size);
    if (!bitmap) return;
    context.drawImage(bitmap, 0, 0, this.size.width, this.size.height);
    if (!this.item || !this.pose || state.bare) return;
    const points = { ...this.item.points, ...(this.aim && { [this.landmark]: placedAt(this.toImage(this.aim)) }) };
    if (this.landmark) paintCloseUp(context, points, this.landmark, this.toTile);
    else paintObject(context, points, this.toTile, 0.6);
  }

  // An object whose every point has been decided on needs no accepting besides.
  setPoint(name, point) {
    const [{ sheet }, start] = [this, this.item.points];
    const object = { ...objectWith(this.item, [[this.landmark, point]]), reviewed: true };
    const whole = landmarkIds().every((id) => isSettled(object.points[id]));
    edit(name, [[sheet, withObject(sheet.shown, this.object, () => (whole ? accepted(object, []) : object))]]);
    if (state.refit && hasPlace(point)) refitObject(sheet, this.object, { start });
  }

  get isEditable() {
    return Boolean(this.bitmap && this.item && !this.sheet.content.skipped);
  }

  place(at) {
    if (this.isEditable && this.pose) this.setPoint("Place a point", placedAt(this.toImage(at)));
  }

  get isAccepted() {
    if (this.landmark) return this.item.points[this.landmark]?.state === "accepted";
    return this.item.accepted && !landmarkIds().some((id) => isGuess(this.item.points[id]));
  }

  change(name, object) {
    edit(name, [[this.sheet, withObject(this.sheet.shown, this.object, () => object)], ...draftsSettling()]);
  }

  accept() {
    if (!this.isEditable || this.isAccepted) return;
    const point = this.item.points[this.landmark];
    if (!this.landmark) this.change("Accept", accepted(this.item, landmarkIds()));
    else if (isGuess(point)) this.setPoint("Pin", confirmed(point));
  }

  // A second tick takes the first back.
  tick() {
    if (!this.isEditable || !this.isAccepted) return this.accept();
    if (!this.landmark) return this.change("Take back", unaccepted(this.item));
    return this.reopen({ ...this.item.points[this.landmark], state: "predicted" });
  }

  reopen(point) {
    this.change("Take back", { ...objectWith(this.item, [[this.landmark, point]]), accepted: false, reviewed: true });
    if (!point) refitObject(this.sheet, this.object, {});
  }

  // A point is missing, and a whole image skipped. A second cross takes the first back.
  reject() {
    if (!this.landmark) return void (this.sheet && toggleSkipped(this.sheet));
    if (!this.isEditable) return undefined;
    if (this.item.points[this.landmark]?.state === "missing") return this.reopen(undefined);
    return this.setPoint("Missing", { state: "missing" });
  }
}
