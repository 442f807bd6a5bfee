// The list of regions: where it comes from, its table, and its files. An outline is a name and rings of x, y, x, y...
import { post, write } from "./api.js";
import { $, all, fillSelect, fillTable, say, showPicture } from "./dom.js";
import { tellOfFiles } from "./results.js";
import {
  change,
  changeOwn,
  filesOfKind,
  isResult,
  known,
  on,
  ownSettings,
  phasorLabels,
  request,
  state,
  tell,
} from "./state.js";

let edited;

// Those of the last edit, until the program has answered it.
export const outlines = () => edited ?? known.shown?.outlines ?? [];
export const chosenOutline = () => outlines().find(({ name }) => name === known.chosenRegion);

export function freeName(stem, others = outlines()) {
  const isFree = (name) => others.every((outline) => outline.name !== name);
  for (let number = 1; ; number += 1) {
    const name = stem ? (number === 1 ? stem : `${stem} ${number}`) : `region ${number}`;
    if (isFree(name)) return name;
  }
}

let keeping = Promise.resolve();

// In turn, so that the last edit is the one that stays.
function keep() {
  if (isResult()) return;
  const kept = { file: state.file, regions: ownSettings().regions, "leave-out": ownSettings()["leave-out"] };
  keeping = keeping
    .then(() => post("keep-regions", kept))
    .catch((fault) => say("saved", `The regions will be lost when annflim ends, since ${fault.message}`));
}

// Those of earlier runs of the program. The page's own are newer.
export async function restoreRegions() {
  const files = known.folder.folder ? filesOfKind("data").map(({ name }) => name) : [""];
  for (const [file, kept] of Object.entries(await post("kept-regions", { files }))) {
    state.own[file] = { ...kept, ...ownSettings(file) };
  }
}

export const leftOut = () =>
  (ownSettings()["leave-out"] ?? known.shown?.controls?.values["leave-out"] ?? "")
    .split(",")
    .filter(Boolean)
    .map((pixel) => pixel.split(":").map(Number));

export function setLeftOut(pixels) {
  changeOwn({ "leave-out": pixels.map((pixel) => pixel.join(":")).join(",") });
  keep();
}

function giveWayFromPhasor() {
  if (state.cursorUse === "regions") state.cursorUse = "";
  state.clusters = "";
}

// From here on they are this file's own, wherever they came from.
export function setOutlines(list) {
  edited = [];
  for (const outline of list) edited.push({ ...outline, name: freeName(outline.name, edited) });
  // An object would put names that are numbers first.
  const text = edited.map(({ name, rings }) => `${JSON.stringify(name)}:${JSON.stringify(rings)}`).join(",");
  giveWayFromPhasor();
  changeOwn({ regions: text ? `drawn:{${text}}` : "", "leave-out": "" });
  keep();
  showChoice();
}

function showChoice() {
  const outline = chosenOutline();
  $("region-name").disabled = $("delete-region").disabled = !outline;
  if (document.activeElement !== $("region-name")) $("region-name").value = outline?.name ?? "";
  for (const row of all("#region-table tr")) {
    const isChosen = row.rowIndex > 0 && row.cells[0].textContent === known.chosenRegion;
    row.classList.toggle("chosen", isChosen);
    if (isChosen) row.scrollIntoView({ block: "nearest" });
  }
  tell("layout");
}

export function chooseRegion(name) {
  known.chosenRegion = name;
  $("region-name").blur();
  showChoice();
  tell("change");
}

function originInWords(value) {
  if (phasorLabels().regions) return "The regions are now those of the phasor. Drawing or finding cells ends that.";
  if (value === "auto") return "Cells are found in every file. Editing them makes them this file's own.";
  if (ownSettings().regions) return "These regions are this file's own, also in a study, and are kept beside it.";
  return value ? "These regions hold for every file." : "";
}

on("view", (shown) => {
  if (!shown.isCurrent || !shown.controls) return;
  edited = undefined;
  const value = shown.controls.values.regions ?? "";
  say("regions-origin", originInWords(value));
  const files = filesOfKind("labels").map(({ name }) => name);
  fillSelect("load-regions", [["", "choose a file"], ...files], files.includes(value) ? value : "");
  $("regions-file").placeholder = `${(state.file ?? "").replace(/\.[^./]*$/, "")}.rois.zip`;
  showChoice();
});

on("regions", ({ table, decay, residuals, trace }) => {
  showPicture("region-trace", trace);
  fillTable("region-table", table);
  fillTable("class-table", phasorLabels().regions ? table.map((cells) => cells.slice(0, 6)) : []);
  showPicture("region-decay", decay);
  showPicture("region-residuals", residuals);
  const count = Math.max(table.length - 1, 0);
  const kind = "Each row is a maximum-likelihood fit of a region's summed photons, with its total sigma.";
  say("region-note", count ? `${count} region${count > 1 ? "s" : ""}. ${kind}` : "Find cells, or draw regions.");
  for (const row of all("#region-table tr")) {
    row.onclick = () => chooseRegion(row.rowIndex > 0 ? row.cells[0].textContent : undefined);
  }
  showChoice();
});

on("file", () => {
  edited = undefined;
});

function dropsDrawing() {
  const isUnsaved = ownSettings().regions?.startsWith("drawn:");
  return !isUnsaved || confirm("Drop the regions that you have drawn in this file?");
}

function takeRegions(shared, own) {
  if (!dropsDrawing()) return;
  edited = undefined;
  giveWayFromPhasor();
  const wasOwn = Boolean(ownSettings().regions);
  if (own === undefined) delete ownSettings().regions;
  else ownSettings().regions = own;
  // Finding the same cells again keeps those that are left out.
  if (shared.regions !== "auto" || wasOwn) delete ownSettings()["leave-out"];
  change(shared);
  keep();
}

function deleteChosen() {
  if (chosenOutline()) setOutlines(outlines().filter((outline) => outline !== chosenOutline()));
}

$("find-cells").onclick = () => takeRegions({ regions: "auto" });
$("clear-regions").onclick = () => takeRegions({ regions: "" });
$("load-regions").onchange = () => takeRegions({}, $("load-regions").value || undefined);
$("delete-region").onclick = deleteChosen;
document.addEventListener("keydown", (event) => {
  if (event.key === "Delete" && state.tab === "regions" && !event.target.matches("input")) deleteChosen();
});

$("region-name").onchange = () => {
  const chosen = chosenOutline();
  if (!chosen) return;
  const others = outlines().filter((outline) => outline !== chosen);
  const name = freeName($("region-name").value.trim(), others);
  const renamed = outlines().map((outline) => (outline === chosen ? { ...outline, name } : outline));
  known.chosenRegion = name;
  setOutlines(renamed);
};

$("save-regions").onclick = async () => {
  const name = $("regions-file").value || $("regions-file").placeholder;
  const answer = await write("save-regions", request({ name }));
  if (!answer) return;
  tellOfFiles([answer.file]);
  if (ownSettings().regions && !phasorLabels().regions) {
    changeOwn({ regions: answer.file, "leave-out": "" });
    keep();
  }
};
