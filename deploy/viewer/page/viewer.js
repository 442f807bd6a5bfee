// The program draws everything. This sends it what the user has chosen, and places the pictures that come back.
// Text from the program is only ever set as text.
"use strict";

const $ = (id) => document.getElementById(id);
const chosen = { changes: {} };
const zoom = { factor: 1, x: 0.5, y: 0.5 }; // x and y: the share of the image that lies in the stage's middle
let shown = null;
let isAsking = false;
let isStale = false;

async function post(route) {
  let response;
  try {
    response = await fetch(route, { method: "POST", body: JSON.stringify(chosen), headers: { "Content-Type": "application/json" } });
  } catch {
    throw new Error("annflim is no longer running");
  }
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

// One request at a time. What changes meanwhile goes into the next.
async function refresh() {
  isStale = true;
  if (isAsking) return;
  isAsking = true;
  document.body.classList.add("busy");
  while (isStale) {
    isStale = false;
    try {
      const answer = await post("view");
      if (!isStale || !shown || answer.version !== null) show(answer);
      say("error", "");
    } catch (fault) {
      say("error", `${fault.message}. The page still shows the last fit that worked.`);
    }
  }
  document.body.classList.remove("busy");
  isAsking = false;
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function setControl(id, value, { options, isOffered = true } = {}) {
  const control = $(id);
  control.closest("label").hidden = !isOffered;
  if (options && String(options) !== String([...control.options].map((option) => option.value))) {
    control.replaceChildren(...options.map((name) => new Option(name, name)));
  }
  if (document.activeElement !== control || shown.version === null) control.value = value;
}

function showControls() {
  const controls = shown.controls;
  const isOffered = controls.methods.length > 0;
  setControl("method", controls.method, { options: controls.methods, isOffered });
  setControl("bin", controls.bin, { isOffered });
  setControl("min-photons", controls["min-photons"], { isOffered });
  setControl("channel", controls.channel, { options: [...Array(controls.channels).keys()], isOffered: controls.channels > 1 });
  Object.assign($("image"), { min: controls.hasSum ? -1 : 0, max: controls.images - 1 });
  setControl("image", controls.image ?? -1, { isOffered: controls.images > 1 });
  $("image-name").value = controls.image ?? "all";
  setControl("map", shown.map, { options: shown.maps });
  setControl("low", +shown.low.toPrecision(6));
  setControl("high", +shown.high.toPrecision(6));
  setControl("colours", shown.colours, { options: shown.colourMaps });
}

function show(answer) {
  shown = answer;
  $("status").textContent = [answer.title && `By ${answer.title}`, answer.status].filter(Boolean).join(". ");
  if (!answer.image) return;
  for (const part of document.querySelectorAll("main, footer, form")) part.hidden = false;
  document.title = `${answer.name} - annflim`;
  Object.assign($("save"), { disabled: false, textContent: answer.isStored ? "Save pictures" : "Save result and pictures" });
  for (const id of ["name", "selection", "command"]) $(id).textContent = answer[id] ?? "";
  for (const id of ["warnings", "notes"]) $(id).replaceChildren(...answer[id].map((text) => element("li", text)));
  $("map-image").src = answer.image;
  for (const id of ["scale", "histogram", "phasor", "trace", "decay", "residuals"]) {
    $(id).hidden = !answer[id];
    if (answer[id]) $(id).src = answer[id];
  }
  $("phasor-hint").hidden = !answer.phasor;
  $("values").replaceChildren(...answer.table.map((cells, index) => {
    const row = document.createElement("tr");
    row.append(...cells.map((text) => element(index === 0 ? "th" : "td", text)));
    return row;
  }));
  showControls();
  layOut();
}

// Where the image lies on the stage, and how many dots a pixel has.
function placement() {
  const { clientWidth, clientHeight } = $("stage");
  const dots = zoom.factor * Math.min(clientWidth / shown.width, clientHeight / shown.height);
  return { dots, left: clientWidth / 2 - zoom.x * dots * shown.width, top: clientHeight / 2 - zoom.y * dots * shown.height };
}

function place(id, box, unit) {
  $(id).hidden = !box;
  if (!box) return;
  const [left, top, right, bottom] = box;
  Object.assign($(id).style, { left: left + unit, top: top + unit, width: right - left + unit, height: bottom - top + unit });
}

function layOut() {
  if (!shown?.image) return;
  const { dots, left, top } = placement();
  const onStage = (box) => box?.map((pixels, side) => (side % 2 ? top : left) + dots * pixels);
  place("map-image", onStage([0, 0, shown.width, shown.height]), "px");
  place("region", onStage(chosen.region), "px");
  place("patch", chosen.patch?.map((share) => 100 * share), "%");
  $("ruler").hidden = !shown.pixelSize;
  if (!shown.pixelSize) return;
  const most = (($("stage").clientWidth / 4) * shown.pixelSize) / dots;
  const length = [5, 2, 1].map((digit) => digit * 10 ** Math.floor(Math.log10(most))).find((round) => round <= most);
  $("ruler").textContent = `${+length.toPrecision(1)} µm`;
  $("ruler").style.width = `${(length / shown.pixelSize) * dots}px`;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// As shares of a picture's width and height.
function shareAt(picture, event) {
  const box = picture.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

function boxBetween(from, to) {
  return [Math.min(from[0], to[0]), Math.min(from[1], to[1]), Math.max(from[0], to[0]), Math.max(from[1], to[1])];
}

// `begin` gets the first event, and returns what to do with it and with each later one.
function onDrag(stage, begin) {
  stage.onpointerdown = (first) => {
    const move = begin(first);
    stage.setPointerCapture(first.pointerId);
    stage.onpointermove = (event) => {
      move(event, Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < 4);
      layOut();
    };
    stage.onpointermove(first);
    stage.onlostpointercapture = () => {
      stage.onpointermove = null;
      refresh();
    };
  };
}

onDrag($("stage"), (first) => {
  const from = shareAt($("map-image"), first);
  if (first.shiftKey || first.button === 1) {
    return (event) => {
      const to = shareAt($("map-image"), event);
      Object.assign(zoom, { x: clamp(zoom.x + from[0] - to[0], 0, 1), y: clamp(zoom.y + from[1] - to[1], 0, 1) });
    };
  }
  return (event, isClick) => {
    const box = boxBetween(from, isClick ? from : shareAt($("map-image"), event));
    chosen.region = box.map((share, side) => {
      const pixels = side % 2 ? shown.height : shown.width;
      return clamp(Math.floor(share * pixels), 0, pixels - 1) + (side > 1 ? 1 : 0);
    });
  };
});

onDrag($("phasor-stage"), (first) => (event, isClick) => {
  chosen.patch = isClick ? undefined : boxBetween(shareAt($("phasor"), first), shareAt($("phasor"), event));
  delete chosen.region;
});

function zoomBy(factor, [x, y] = [zoom.x, zoom.y]) {
  const next = clamp(zoom.factor * factor, 1, Math.max(shown.width, shown.height, 8) / 8);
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
new ResizeObserver(layOut).observe($("stage"));

function choose(values, target = chosen) {
  Object.assign(target, values);
  refresh();
}

for (const id of ["method", "bin", "min-photons", "channel"]) {
  $(id).onchange = () => choose({ [id]: $(id).value || undefined }, chosen.changes);
}
$("image").oninput = () => choose({ image: $("image").value < 0 ? undefined : $("image").value }, chosen.changes);
for (const id of ["low", "high"]) {
  $(id).onchange = () => choose({ map: shown.map, [id]: $(id).value === "" ? undefined : +$(id).value });
}
$("map").onchange = () => choose({ map: $("map").value, low: undefined, high: undefined });
$("auto").onclick = () => choose({ low: undefined, high: undefined });
$("colours").onchange = () => choose({ colours: $("colours").value });
$("controls").onsubmit = (event) => event.preventDefault();
$("clear").onclick = () => {
  zoomBy(0);
  choose({ region: undefined, patch: undefined });
};
$("save").onclick = async () => {
  try {
    const answer = await post("save");
    say("saved", `Wrote ${answer.files.join(", ")}, from the folder ${answer.folder}`);
    refresh();
  } catch (fault) {
    say("error", fault.message);
  }
};

async function follow() {
  await refresh();
  try {
    while (shown && shown.version !== null) {
      await new Promise((resume) => setTimeout(resume, 60));
      // A scale that moved with each image would hide the change.
      if (shown.image && !("low" in chosen) && !("high" in chosen) && shown.trace) Object.assign(chosen, { map: shown.map, low: shown.low, high: shown.high });
      if ((await (await fetch("version")).json()) !== shown.version) await refresh();
    }
  } catch {
    say("error", "annflim is no longer running");
  }
}

follow();
