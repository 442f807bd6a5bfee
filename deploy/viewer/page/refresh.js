// Asks for what the state stands for: first the map, and then the parts that take longer.
import { post } from "./api.js";
import { $ } from "./dom.js";
import { known, on, request, state, tell } from "./state.js";

// A fit that is quicker than this is drawn even while a slider moves on. A slower one gives way.
const PATIENCE_MS = 450;

let turn = 0;
let running;
let isStale = false;

function setBusy(isBusy) {
  document.body.classList.toggle("busy", isBusy);
  if (!isBusy) $("fitting").hidden = true;
}

async function showProgress(own) {
  const { share } = await post("progress").catch(() => ({}));
  if (running !== own) return;
  if (isStale) return void start();
  $("fitting").hidden = false;
  if (share > 0) $("fitting").value = share;
  else $("fitting").removeAttribute("value");
  setTimeout(showProgress, 150, own);
}

async function askForParts(own, asked) {
  const wanted = { files: ["phasor"], fit: ["phasor"], phasor: ["phasor", "regions"], regions: ["regions"] };
  for (const part of wanted[state.tab] ?? []) {
    if (isStale || running !== own) return;
    const answer = await post(part, asked, own.turn);
    if (running === own && !answer.isSuperseded) tell(part, answer);
  }
}

async function start() {
  turn += 1;
  const own = { turn, since: performance.now() };
  running = own;
  isStale = false;
  setBusy(true);
  setTimeout(() => running === own && showProgress(own), PATIENCE_MS);
  const showsClasses = state.tab === "regions" || (state.tab === "phasor" && $("shows-classes").checked);
  const asked = request({ showsClasses, chosenRegion: known.chosenRegion });
  try {
    const answer = await post("view", asked, own.turn);
    if (running !== own) return;
    known.shown = { ...answer, file: asked.changes.file, isCurrent: !isStale };
    tell("view", known.shown);
    own.isDrawn = true;
    if (answer.image) await askForParts(own, asked);
  } catch (fault) {
    if (running === own && !isStale) tell("fault", fault.message);
  }
  if (running !== own) return;
  running = undefined;
  if (isStale) start();
  else setBusy(false);
}

export function refresh() {
  isStale = true;
  if (!running || running.isDrawn || performance.now() - running.since > PATIENCE_MS) start();
}

export const isIdle = () => !running;

on("change", refresh);
