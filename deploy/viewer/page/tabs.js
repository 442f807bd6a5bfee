import { $, all } from "./dom.js";
import { known, on, remember, state, tell } from "./state.js";

export function openTab(tab) {
  state.tab = tab;
  remember();
  document.body.dataset.tab = tab;
  for (const button of all("[data-opens]")) button.ariaPressed = `${button.dataset.opens === tab}`;
  for (const part of all("[data-in]")) part.classList.toggle("in-other-tab", !part.dataset.in.split(" ").includes(tab));
  tell("tab", tab);
}

for (const button of all("[data-opens]")) {
  button.onclick = () => {
    openTab(button.dataset.opens);
    tell("change");
  };
}

on("folder", ({ folder }) => {
  for (const part of [...all("[data-needs-folder]"), $("tab-files"), $("tab-train"), $("tab-study")]) {
    part.hidden = !folder;
  }
  $("one-file").hidden = Boolean(folder);
});

// A live image, or a result without its data, cannot be fitted anew.
on("view", (shown) => {
  const hasNothingToSet = !known.folder.folder && !shown.controls?.methods.length;
  document.body.classList.toggle("only-looking", hasNothingToSet);
});
