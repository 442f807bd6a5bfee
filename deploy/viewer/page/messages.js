// Puts each warning and fault beside the control that mends it, or on top while that is out of sight.
import { $, all, element, fillList, say } from "./dom.js";
import { known, on, state } from "./state.js";

let warnings = [];
let fault = "";

function controlFor(text) {
  const controls = all("[data-flags]").filter((control) => control.closest(".panel") && !control.hidden);
  // A message names its cures in a last parenthesis, or else ends with one.
  const flagsIn = (part) => [...part.matchAll(/--([a-z][a-z0-9-]*)/g)].map((found) => found[1]);
  const listed = flagsIn(text.match(/\([^(]*\)$/)?.[0] ?? "");
  for (const flag of [...listed, ...(text.startsWith("--") ? flagsIn(text) : flagsIn(text).reverse())]) {
    const control = controls.find((own) => own.dataset.flags.split(" ").includes(flag));
    if (control) return control;
  }
  return undefined;
}

// Returns whether it is in sight.
function putBeside(text, className) {
  const control = controlFor(text);
  if (!control) return false;
  const details = control.closest("details");
  if (details) details.open = true;
  const message = element("p", { className: `message placed ${className}` }, text);
  control.after(message);
  if (!message.checkVisibility()) return false;
  const [own, panel] = [message, message.closest(".panel")].map((part) => part.getBoundingClientRect());
  return own.top >= panel.top && own.top + 30 <= panel.bottom;
}

function arrange() {
  for (const message of all(".placed")) message.remove();
  if (fault) putBeside(fault, "fault");
  const unseen = warnings.filter((text) => !putBeside(text, ""));
  fillList("warnings", unseen);
}

on("view", (shown) => {
  warnings = shown.warnings ?? [];
  if (fault) say("error", "");
  fault = "";
  document.body.classList.remove("stale");
  document.body.classList.toggle("empty", !shown.image);
  queueMicrotask(arrange);
});

on("fault", (text) => {
  fault = text;
  const isOtherFile = !known.shown?.image || known.shown.file !== state.file;
  document.body.classList.add(isOtherFile ? "empty" : "stale");
  say("error", isOtherFile ? text : `${text}. The page still shows the last fit that worked.`);
  if (isOtherFile) {
    warnings = [];
    known.shown = undefined;
    $("name").textContent = state.file ?? "annflim";
    for (const id of ["status", "command", "config", "notes"]) $(id).textContent = "";
  }
  arrange();
});

on("tab", () => queueMicrotask(arrange));
