// The sheet of files and their conditions, and the commands that make a study of it.
import { post, write } from "./api.js";
import { $, element, fillTable, say } from "./dom.js";
import { followJob } from "./jobs.js";
import { changes, filesOfKind, known, on, ownSettings, phasorLabels, remember, request, state, tell } from "./state.js";

// An IRF or a reference is no sample, unless the user ticks it.
export const isSample = (name) => !/irf/i.test(name) && name !== changes().irf && name !== changes().reference;

const COLUMNS = ["condition", "replicate", "pair", "group", "time"];

function rowOf({ name, cells }) {
  const folder = name.includes("/") ? name.slice(0, name.indexOf("/")) : "";
  const typed = Object.hasOwn(state.rows, name) ? state.rows[name] : {};
  return { file: name, isChosen: isSample(name), ...cells, condition: cells.condition || folder, ...typed };
}

export const chosenRows = () =>
  filesOfKind("data")
    .map(rowOf)
    .filter((row) => row.isChosen);

const regionsOfAll = () => phasorLabels().regions ?? state.shared.regions ?? known.folder.given?.regions ?? "";
const ownRegions = (file) => (phasorLabels().regions ? "" : (ownSettings(file).regions ?? ""));

function studyRequest() {
  const rows = chosenRows().map((row) => ({
    ...row,
    regions: ownRegions(row.file),
    leftOut:
      phasorLabels().regions || !(ownRegions(row.file) || regionsOfAll()) ? "" : ownSettings(row.file)["leave-out"],
  }));
  return request({
    name: $("study-name").value,
    keepsPlane: $("keeps-plane").checked,
    quantity: $("study-quantity").value,
    threshold: $("study-threshold").value,
    regionsOfAll: regionsOfAll(),
    rows,
  });
}

async function showCommands() {
  if (state.tab !== "study") return;
  const own = chosenRows().filter(({ file }) => ownRegions(file)).length;
  const rest = chosenRows().length - own;
  const others =
    regionsOfAll() === "auto"
      ? "cells are found"
      : regionsOfAll()
        ? "the page's regions are taken"
        : "there are no regions";
  say(
    "study-regions",
    own
      ? `${own} of the files have their own regions${rest ? `; in the other ${rest}, ${others}` : ""}.`
      : `In each file, ${others}.`,
  );
  const answer = await post("study", studyRequest()).catch((fault) => ({ commands: [fault.message] }));
  $("study-commands").textContent = answer.commands.join("\n\n");
}

function edit(file, values) {
  state.rows[file] = { ...state.rows[file], ...values };
  remember();
}

function cellsOf(row) {
  const tick = element("input", { type: "checkbox", checked: row.isChosen, ariaLabel: `Fit ${row.file}` });
  tick.onchange = () => {
    edit(row.file, { isChosen: tick.checked });
    showCommands();
  };
  const texts = COLUMNS.map((column) => {
    const input = element("input", { type: "text", value: row[column] ?? "", ariaLabel: `${column} of ${row.file}` });
    input.oninput = () => edit(row.file, { [column]: input.value });
    input.onchange = showCommands;
    return input;
  });
  return [tick, row.file, ...texts];
}

function showSheet() {
  fillTable("study-table", [["", "file", ...COLUMNS], ...filesOfKind("data").map(rowOf).map(cellsOf)]);
}

$("fill").onclick = () => {
  const wanted = $("fill-match").value.toLowerCase();
  for (const { name } of filesOfKind("data")) {
    if (name.toLowerCase().includes(wanted)) edit(name, { [$("fill-column").value]: $("fill-value").value });
  }
  showSheet();
  showCommands();
};

$("run-study").onclick = async () => {
  if (!(await write("study", { ...studyRequest(), start: true }))) return;
  await followJob();
  tell("written");
};

for (const id of ["study-name", "keeps-plane", "study-quantity", "study-threshold"]) $(id).onchange = showCommands;
on("tab", (tab) => tab === "study" && showSheet());
on("view", (shown) => {
  $("keeps-plane").closest("label").hidden = !(shown.controls?.planes > 1);
  showCommands();
});
