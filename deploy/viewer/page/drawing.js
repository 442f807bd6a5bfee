// Regions on the map: their outlines, and drawing, picking and moving them.
import { $, boxBetween, clamp, say, shape } from "./dom.js";
import { chooseRegion, chosenOutline, freeName, leftOut, outlines, setLeftOut, setOutlines } from "./regions.js";
import { dotsPerPixel, pointAt, tools } from "./stage.js";
import { known, on, state } from "./state.js";

const MOST_HANDLES = 60;
const MOST_NAMES = 150;
const REACH_DOTS = 7;
const HINTS = {
  pick: "Click a region to choose it. Drag it, or one of its corners.",
  leaveOut: "Click a cell to leave it out, and its cross to take it back.",
  polygon: "Click each corner, and then the first again. Esc drops it.",
};

let draft; // rings that are being drawn or moved
let corners = []; // of a polygon that is not closed yet

const pairs = (ring) => Array.from({ length: ring.length / 2 }, (_, index) => ring.slice(2 * index, 2 * index + 2));
const pathOf = (rings) => rings.map((ring) => `M${ring.join(" ")}Z`).join("");
const cornerAt = (event) => pointAt(event).map(Math.round);
const isNear = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) * dotsPerPixel() < REACH_DOTS;
const handlesOf = (outline) => (outline?.rings.flat().length <= 2 * MOST_HANDLES ? outline.rings.flatMap(pairs) : []);

function boundsOf(rings) {
  const points = rings.flatMap(pairs);
  const ends = (extreme) => [0, 1].map((axis) => points.reduce((most, at) => extreme(most, at[axis]), points[0][axis]));
  return [...ends(Math.min), ...ends(Math.max)];
}

function draw() {
  if (!known.shown?.image) return;
  const dot = 1 / dotsPerPixel();
  const isEditing = state.tab === "regions";
  const chosen = isEditing ? chosenOutline() : undefined;
  const parts = outlines().map((own) => shape("path", { d: pathOf(own.rings), class: own === chosen ? "chosen" : "" }));
  for (const { name, rings } of isEditing && outlines().length <= MOST_NAMES ? outlines() : []) {
    const [left, top, right, bottom] = boundsOf(rings);
    parts.push(shape("text", { x: (left + right) / 2, y: (top + bottom) / 2, "font-size": 10 * dot }, name));
  }
  for (const trail of known.shown.trails ?? []) parts.push(shape("path", { d: `M${trail.join(" ")}`, class: "trail" }));
  for (const [x, y] of known.shown.controls?.values.regions ? leftOut() : []) {
    const arm = 5 * dot;
    const d = `M${x + 0.5 - arm} ${y + 0.5 - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;
    parts.push(shape("path", { d, class: "left-out" }));
  }
  if (draft) parts.push(shape("path", { d: pathOf(draft), class: "chosen" }));
  for (const [cx, cy] of corners.length > 0 ? corners : draft ? [] : handlesOf(chosen)) {
    parts.push(shape("circle", { cx, cy, r: 3 * dot }));
  }
  $("outlines").replaceChildren(...parts);
}

function setDraft(rings) {
  draft = rings;
  draw();
}

function add(ring) {
  corners = [];
  setDraft(undefined);
  const [left, top, right, bottom] = boundsOf([ring]);
  if (ring.length < 6 || right - left < 1 || bottom - top < 1) return;
  const name = freeName("");
  known.chosenRegion = name;
  setOutlines([...outlines(), { name, rings: [ring] }]);
}

function dragOut(first, ringOf) {
  const from = cornerAt(first);
  return { move: (event) => setDraft([ringOf(boxBetween(from, cornerAt(event)))]), end: () => add(draft[0]) };
}

function ellipseIn([left, top, right, bottom]) {
  const along = (low, high, wave) => Math.round(5 * (low + high + (high - low) * wave)) / 10;
  const angles = Array.from({ length: 32 }, (_, index) => (index * Math.PI) / 16);
  return angles.flatMap((angle) => [along(left, right, Math.cos(angle)), along(top, bottom, Math.sin(angle))]);
}

function freehand(first) {
  const points = [cornerAt(first)];
  const move = (event) => {
    if (!isNear(cornerAt(event), points.at(-1))) points.push(cornerAt(event));
    setDraft([points.flat()]);
  };
  return { move, end: () => add(points.flat()) };
}

function polygon(first) {
  const corner = cornerAt(first);
  if (corners.length >= 3 && (isNear(corner, corners[0]) || isNear(corner, corners.at(-1)))) {
    return { end: () => add(corners.flat()) };
  }
  corners.push(corner);
  setDraft([corners.flat()]);
  return {};
}

// The smallest of those that hold the point.
function outlineAt([x, y]) {
  const canvas = document.createElement("canvas").getContext("2d");
  const holding = outlines().filter(({ rings }) => canvas.isPointInPath(new Path2D(pathOf(rings)), x, y, "evenodd"));
  const sizeOf = ({ rings }) => {
    const [left, top, right, bottom] = boundsOf(rings);
    return (right - left) * (bottom - top);
  };
  return holding.sort((a, b) => sizeOf(a) - sizeOf(b))[0];
}

function pick(first) {
  const from = pointAt(first);
  const handle = handlesOf(chosenOutline()).find((corner) => isNear(corner, from));
  const outline = handle ? chosenOutline() : outlineAt(from);
  const move = (event, isClick) => {
    if (!outline || isClick) return;
    const [left, top, right, bottom] = handle ? [...handle, ...handle] : boundsOf(outline.rings);
    const [x, y] = pointAt(event);
    const by = [
      Math.round(clamp(x - from[0], -left, known.shown.width - right)),
      Math.round(clamp(y - from[1], -top, known.shown.height - bottom)),
    ];
    const moved = (at) => (!handle || `${at}` === `${handle}` ? at.map((own, axis) => own + by[axis]) : at);
    setDraft(
      outline.rings.map((ring) =>
        pairs(ring)
          .flatMap(moved)
          .map((own) => Number(own.toFixed(3))),
      ),
    );
  };
  const end = () => {
    const rings = draft;
    draft = undefined;
    if (!rings) return chooseRegion(outline?.name);
    known.chosenRegion = outline.name;
    return setOutlines(outlines().map((own) => (own.name === outline.name ? { ...own, rings } : own)));
  };
  return { move, end };
}

function leaveOut(first) {
  const at = pointAt(first);
  const end = () => {
    const others = leftOut().filter(([x, y]) => !isNear([x + 0.5, y + 0.5], at));
    const anchor = outlineAt(at)?.anchor;
    if (others.length < leftOut().length) setLeftOut(others);
    else if (anchor) setLeftOut([...others, anchor]);
  };
  return { end };
}

const TOOLS = {
  pick,
  leaveOut,
  freehand,
  polygon,
  rectangle: (first) => dragOut(first, ([x0, y0, x1, y1]) => [x0, y0, x1, y0, x1, y1, x0, y1]),
  ellipse: (first) => dragOut(first, ellipseIn),
};
tools.regions = (first) => TOOLS[$("region-tool").value](first);

function startAnew() {
  corners = [];
  setDraft(undefined);
  say("region-hint", HINTS[$("region-tool").value] ?? "Drag on the map.");
}

$("region-tool").onchange = startAnew;
document.addEventListener("keydown", (event) => event.key === "Escape" && startAnew());
on("layout", draw);
on("file", startAnew);
on("tab", startAnew);
