// The map, the plots and the command of a fit, and saving them.
import { write } from "./api.js";
import { $, fillList, fillSelect, fillTable, say, showPicture } from "./dom.js";
import { changeLook, known, on, request, state, tell } from "./state.js";

function showLook(shown) {
  fillSelect("map", shown.maps, shown.map);
  fillSelect("colours", shown.colourMaps, shown.colours);
  for (const id of ["low", "high"]) {
    if (document.activeElement !== $(id) || shown.version === null) $(id).value = Number(shown[id].toPrecision(6));
  }
}

on("view", (shown) => {
  $("status").textContent = [shown.title && `By ${shown.title}`, shown.status].filter(Boolean).join(". ");
  $("save").disabled = !shown.image;
  if (!shown.image) return;
  document.querySelector("footer").hidden = false;
  document.title = `${shown.name} - annflim`;
  $("save").textContent = shown.isStored ? "Save pictures" : "Save result and pictures";
  for (const id of ["name", "selection", "command", "config"]) $(id).textContent = shown[id] ?? "";
  $("command").title = `The command that makes what is on screen, if it is run in ${known.folder.startedIn}`;
  fillList("notes", shown.notes);
  $("map-image").src = shown.image;
  for (const id of ["scale", "histogram", "trace", "decay", "residuals"]) showPicture(id, shown[id]);
  fillTable("values", shown.table);
  if (shown.isCurrent || shown.version !== null) showLook(shown);
});

for (const id of ["low", "high"]) {
  $(id).onchange = () => changeLook({ map: known.shown.map, [id]: $(id).value ? Number($(id).value) : undefined });
}
$("map").onchange = () => changeLook({ map: $("map").value, low: undefined, high: undefined });
$("auto").onclick = () => changeLook({ low: undefined, high: undefined });
$("colours").onchange = () => changeLook({ colours: $("colours").value });

export function tellOfFiles(names) {
  say("saved", `Wrote ${names.join(", ")}`);
  tell("written");
}

$("save").onclick = async () => {
  $("save").disabled = true;
  const answer = await write("save", request());
  $("save").disabled = false;
  if (!answer) return;
  tellOfFiles(answer.files);
  $("saved").append(`, from the folder ${known.folder.startedIn}`);
  tell("change");
};

$("save-config").onclick = async () => {
  const answer = await write("save-config", request({ name: $("config-name").value }));
  if (answer) tellOfFiles([answer.file]);
};

on("file", () => {
  say("saved", "");
  delete state.look.region;
});
