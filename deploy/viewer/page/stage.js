// The map: its place, its zoom, and the mouse on it.
import { $, boxBetween, clamp, onDrag, place, shareAt } from "./dom.js";
import { changeLook, known, on, state, tell } from "./state.js";

const zoom = { factor: 1, x: 0.5, y: 0.5 }; // x and y: the share of the image that lies in the stage's middle

// By tab: what takes the mouse in place of the box, as `onDrag` wants it.
export const tools = {};

export function dotsPerPixel() {
  const { clientWidth, clientHeight } = $("stage");
  return zoom.factor * Math.min(clientWidth / known.shown.width, clientHeight / known.shown.height);
}

// In pixels of the image, with their fractions.
export function pointAt(event) {
  const [x, y] = shareAt($("map-image"), event);
  return [clamp(x, 0, 1) * known.shown.width, clamp(y, 0, 1) * known.shown.height];
}

function showRuler(dots, pixelSize) {
  $("ruler").hidden = !pixelSize;
  if (!pixelSize) return;
  const most = (($("stage").clientWidth / 4) * pixelSize) / dots;
  const length = [5, 2, 1].map((digit) => digit * 10 ** Math.floor(Math.log10(most))).find((round) => round <= most);
  $("ruler").textContent = `${Number(length.toPrecision(1))} µm`;
  $("ruler").style.width = `${(length / pixelSize) * dots}px`;
}

function layOut() {
  const shown = known.shown;
  if (!shown?.image || !$("stage").clientWidth) return;
  const dots = dotsPerPixel();
  const left = $("stage").clientWidth / 2 - zoom.x * dots * shown.width;
  const top = $("stage").clientHeight / 2 - zoom.y * dots * shown.height;
  const onStage = (box) => box?.map((pixels, side) => (side % 2 ? top : left) + dots * pixels);
  for (const id of ["map-image", "outlines"]) place(id, onStage([0, 0, shown.width, shown.height]), "px");
  $("outlines").setAttribute("viewBox", `0 0 ${shown.width} ${shown.height}`);
  place("region", state.tab === "regions" ? undefined : onStage(state.look.region), "px");
  showRuler(dots, shown.pixelSize);
  tell("layout");
}

function pan(first) {
  const from = shareAt($("map-image"), first);
  const move = (event) => {
    const to = shareAt($("map-image"), event);
    Object.assign(zoom, { x: clamp(zoom.x + from[0] - to[0], 0, 1), y: clamp(zoom.y + from[1] - to[1], 0, 1) });
    layOut();
  };
  return { move };
}

function chooseBox(first) {
  const from = pointAt(first);
  const move = (event, isClick) => {
    state.look.region = boxBetween(from, isClick ? from : pointAt(event)).map((at, side) => {
      const pixels = side % 2 ? known.shown.height : known.shown.width;
      return Math.min(Math.floor(at), pixels - 1) + (side > 1 ? 1 : 0);
    });
    layOut();
  };
  return { move, end: () => changeLook({}) };
}

onDrag($("stage"), (first) => (first.shiftKey || first.button === 1 ? pan : (tools[state.tab] ?? chooseBox))(first));

export function zoomBy(factor, [x, y] = [zoom.x, zoom.y]) {
  const next = clamp(zoom.factor * factor, 1, Math.max(known.shown?.width ?? 0, known.shown?.height ?? 0, 8) / 8);
  const kept = (middle, at) => (next === 1 ? 0.5 : clamp(at + ((middle - at) * zoom.factor) / next, 0, 1));
  Object.assign(zoom, { x: kept(zoom.x, x), y: kept(zoom.y, y), factor: next });
  layOut();
}

$("stage").onwheel = (event) => {
  event.preventDefault();
  zoomBy(event.deltaY < 0 ? 1.25 : 0.8, shareAt($("map-image"), event));
};
$("zoom-in").onclick = () => zoomBy(2);
$("zoom-out").onclick = () => zoomBy(0.5);
$("clear").onclick = () => {
  zoomBy(0);
  changeLook({ region: undefined, patch: undefined });
};
new ResizeObserver(layOut).observe($("stage"));
on("view", () => queueMicrotask(layOut));
