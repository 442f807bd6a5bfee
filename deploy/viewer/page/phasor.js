// The phasor plot and its tools. The program draws what holds; this draws only the cursor that is being dragged.
import { $, boxBetween, element, onDrag, place, say, shape, shareAt, showPicture } from "./dom.js";
import { change, changeLook, changes, known, on, showMap, state, tell } from "./state.js";

// As the program colours its classes.
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2"];
const USUAL_RADIUS = 0.05;
const HINTS = {
  cursor: "Drag from a centre outward for a new cursor. Drag one to move it, or its rim to size it.",
  component: "Click where a pure species lies. Two or three give maps of their fractions.",
  autofluorescence: "Click where an unlabelled sample lies.",
  patch: "Drag a patch to light up its pixels; click to clear it.",
};

let corners; // g and s of the picture's top left and bottom right
let firstComponent;

const tool = () => (state.tab === "phasor" ? $("phasor-tool").value : "patch");
const rounded = (value) => Number(value.toFixed(3));

function phasorAt(event) {
  const [x, y] = shareAt($("phasor"), event);
  return {
    g: rounded(corners[0] + x * (corners[2] - corners[0])),
    s: rounded(corners[1] + y * (corners[3] - corners[1])),
  };
}

function showPatch() {
  const percents = state.look.patch?.map((share) => 100 * share);
  place("patch", percents, "%");
}

function setCursors(cursors) {
  state.cursors = cursors;
  state.cursorUse ||= "regions";
  if (state.cursorUse === "regions") state.clusters = "";
  // Those that the command gave would come back otherwise.
  const given = Object.entries(known.folder.given ?? {}).filter(([, value]) => /^phasor:/i.test(value));
  change(Object.fromEntries(given.map(([name]) => [name, ""])));
  showCursors();
}

function rowOf(cursor, index) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = COLOURS[index];
  const name = element("input", { value: cursor.name, ariaLabel: "The cursor's name" });
  name.onchange = () => {
    const wanted = name.value.replace(/[,=]/g, " ").trim();
    if (wanted && state.cursors.every((other) => other.name !== wanted)) cursor.name = wanted;
    setCursors(state.cursors);
  };
  const remove = element("button", { type: "button" }, "Delete");
  remove.onclick = () => setCursors(state.cursors.filter((other) => other !== cursor));
  return element("div", { className: "row" }, swatch, name, remove);
}

function showCursors() {
  $("cursors").replaceChildren(...(state.cursors ?? []).map(rowOf));
  $("cursor-use").value = state.cursorUse;
  $("clusters").value = state.clusters;
}

function newCursor(centre) {
  let number = 1;
  while (state.cursors.some(({ name }) => name === `cursor ${number}`)) number += 1;
  return { name: `cursor ${number}`, ...centre, radius: USUAL_RADIUS };
}

function dragCursor(first) {
  const from = phasorAt(first);
  const distanceOf = (cursor, to = from) => Math.hypot(to.g - cursor.g, to.s - cursor.s);
  const held = state.cursors.findLast((own) => distanceOf(own) < own.radius + 0.012);
  if (!held && state.cursors.length === COLOURS.length) return {};
  const isMoved = held && distanceOf(held) < Math.max(held.radius - 0.012, held.radius / 2);
  const cursor = { ...(held ?? newCursor(from)) };
  const move = (event, isClick) => {
    const to = phasorAt(event);
    if (isMoved) Object.assign(cursor, { g: rounded(held.g + to.g - from.g), s: rounded(held.s + to.s - from.s) });
    else if (!isClick) cursor.radius = Math.max(rounded(distanceOf(cursor, to)), 0.005);
    $("phasor-draft").replaceChildren(shape("circle", { cx: cursor.g, cy: -cursor.s, r: cursor.radius }));
  };
  const end = () =>
    setCursors(held ? state.cursors.map((own) => (own === held ? cursor : own)) : [...state.cursors, cursor]);
  return { move, end };
}

function placeComponent(first) {
  const { g, s } = phasorAt(first);
  const earlier = (changes()["phasor-components"] ?? "").split(",").filter(Boolean);
  const start = firstComponent ? [firstComponent] : earlier.length === 2 ? earlier : [];
  firstComponent = start.length === 0 ? `${g}:${s}` : undefined;
  $("phasor-draft").replaceChildren(shape("circle", { cx: g, cy: -s, r: 0.01 }));
  showMap("share1");
  if (!firstComponent) change({ "phasor-components": [...start, `${g}:${s}`].join(","), method: "phasor" });
  return {};
}

function placeAutofluorescence(first) {
  const { g, s } = phasorAt(first);
  change({ autofluorescence: `${g}:${s}:${changes().autofluorescence?.split(":")[2] ?? 0.1}` });
  return {};
}

function dragPatch(first) {
  const move = (event, isClick) => {
    state.look.patch = isClick ? undefined : boxBetween(shareAt($("phasor"), first), shareAt($("phasor"), event));
    showPatch();
  };
  return { move, end: () => changeLook({ region: undefined }) };
}

const TOOLS = {
  cursor: dragCursor,
  component: placeComponent,
  autofluorescence: placeAutofluorescence,
  patch: dragPatch,
};
onDrag($("phasor-stage"), (first) => (corners ? TOOLS[tool()](first) : {}));

on("phasor", (answer) => {
  corners = answer.corners;
  showPicture("phasor", answer.picture);
  say("phasor-hint", answer.picture ? HINTS[tool()] : answer.why && `No phasor plot: ${answer.why}`);
  if (!firstComponent) $("phasor-draft").replaceChildren();
  if (!corners) return;
  const [left, top, right, bottom] = corners;
  $("phasor-draft").setAttribute("viewBox", `${left} ${-top} ${right - left} ${top - bottom}`);
  showPatch();
});

// Cursors that the command gave can be moved too.
on("folder", ({ given }) => {
  if (state.cursors) return;
  const [use, value] = Object.entries(given ?? {}).find(([, own]) => /^phasor:/i.test(own)) ?? ["regions", ""];
  state.cursorUse = use;
  state.cursors = [...value.matchAll(/(?:([^,=:]*)=)?([-.\d]+):([-.\d]+):([.\d]+)/g)].map((found, index) => {
    const [g, s, radius] = found.slice(2).map(Number);
    return { name: found[1]?.trim() || `cursor ${index + 1}`, g, s, radius };
  });
});
on("view", () => $("cursors").contains(document.activeElement) || showCursors());

$("phasor-tool").onchange = () => {
  firstComponent = undefined;
  say("phasor-hint", HINTS[tool()]);
};
$("cursor-use").onchange = () => {
  state.cursorUse = $("cursor-use").value;
  if (state.cursorUse === "regions") state.clusters = "";
  change({});
};
$("clusters").onchange = () => {
  state.clusters = $("clusters").value;
  if (state.clusters && state.cursorUse === "regions") state.cursorUse = "";
  change({});
};
$("shows-classes").onchange = () => tell("change");
