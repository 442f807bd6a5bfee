// The program computes and draws everything. Each module sends it a part of what the user has chosen (state.js), and
// places a part of what comes back (refresh.js).
import "./drawing.js";
import "./messages.js";
import "./phasor.js";
import "./results.js";
import "./settings.js";
import "./training.js";
import { say } from "./dom.js";
import { listFiles, openFile } from "./files.js";
import { followJob } from "./jobs.js";
import { isIdle, refresh } from "./refresh.js";
import { restoreRegions } from "./regions.js";
import { filesOfKind, known, state } from "./state.js";
import { isSample } from "./study.js";
import { openTab } from "./tabs.js";

async function followLiveImages() {
  while (known.shown?.version !== null && !known.folder.folder) {
    await new Promise((resume) => setTimeout(resume, 60));
    const shown = known.shown;
    if (!isIdle() || typeof shown?.version !== "number") continue;
    // A scale that moved with each image would hide the change.
    if (shown.trace && !("low" in state.look) && !("high" in state.look)) {
      Object.assign(state.look, { map: shown.map, low: shown.low, high: shown.high });
    }
    if ((await (await fetch("version")).json()) !== shown.version) refresh();
  }
}

document.body.classList.add("empty");
try {
  await listFiles();
  await restoreRegions().catch((fault) => say("saved", fault.message));
  openTab(state.tab ?? (known.folder.folder ? "files" : "fit"));
  const names = filesOfKind("data", "result", "irf").map(({ name }) => name);
  const data = filesOfKind("data").map(({ name }) => name);
  openFile(names.includes(state.file) ? state.file : (data.find(isSample) ?? names[0]));
  followJob();
  await followLiveImages();
} catch (fault) {
  say("error", fault instanceof TypeError ? "annflim is no longer running" : fault.message);
}
