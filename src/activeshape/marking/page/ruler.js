// Two clicks and a length give the scale of one image, or of all that have none of their own.

import { byId, setText, toast } from "./dom.js";
import { edit } from "./edits.js";
import { roundedPlace } from "./marks.js";
import { activePane, landmarks, setTool, state, update } from "./state.js";

const pixelsOf = ([[x1, y1], [x2, y2]]) => Math.hypot(x2 - x1, y2 - y1);

// Real units a pixel, and where that figure is from. The server's `scale_of` says the same.
export function scaleOf({ content: { ruler }, scale }) {
  if (ruler) return { scale: ruler.length / pixelsOf(ruler.ends), source: "this image's ruler", removable: true };
  if (scale && !landmarks().scale_replaces)
    return { scale, source: "as imported, or as the image states", removable: false };
  return landmarks().scale && { scale: landmarks().scale, source: "the ruler for all images", removable: true };
}

const forAll = (scale, scale_replaces) => [state.list, { ...state.list.content, scale, scale_replaces }];

export function removeScale(sheet) {
  const { ruler, ...marks } = sheet.shown;
  edit("Remove the scale", [ruler ? [sheet, marks] : forAll(undefined)]);
}

export function rulerClick(position) {
  const { x, y } = roundedPlace(position);
  if (!state.rulerStart) return update({ rulerStart: { x, y }, rulerEnd: null });
  const ends = [
    [state.rulerStart.x, state.rulerStart.y],
    [x, y],
  ];
  if (pixelsOf(ends) < 2) return undefined;
  update({ rulerEnd: { x, y } });
  const { sheet } = activePane();
  const [dialog, field] = [byId("ruler"), byId("ruler-length")];
  setText(byId("ruler-pixels"), `${pixelsOf(ends).toFixed(1)} px`);
  byId("ruler-form").onsubmit = (event) => {
    event.preventDefault();
    const length = Number(field.value.trim().replace(",", "."));
    const ambiguous = /^[1-9]\d{0,2},\d{3}$/.test(field.value.trim());
    if (!(length > 1e-9 && length < 1e9) || ambiguous) {
      return setText(byId("ruler-problem"), "Expected a number above zero, such as 12.5 or 1000, with no unit.");
    }
    const own = [sheet, { ...sheet.shown, ruler: { ends, length } }];
    if (event.submitter?.value !== "all") edit("Set the scale", [own]);
    else {
      const replaces = Boolean(sheet.scale) && byId("replace-scales").checked;
      const hasOwn = sheet.content.ruler || (sheet.scale && !replaces);
      edit("Set the scale of all", [...(hasOwn ? [own] : []), forAll(length / pixelsOf(ends), replaces)]);
      toast(`This is now the scale of every image that has no ${replaces ? "ruler" : "scale"} of its own.`);
    }
    dialog.close();
  };
  dialog.onclose = () => setTool("points");
  setText(byId("ruler-problem"), "");
  byId("replacing").hidden = !sheet.scale;
  dialog.showModal();
  field.focus();
  return field.select();
}
