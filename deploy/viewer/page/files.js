// The folder's files, with their thumbnails.
import { post } from "./api.js";
import { $, all, element, say } from "./dom.js";
import { zoomBy } from "./stage.js";
import { change, filesOfKind, known, on, state, tell } from "./state.js";

const MOST_SHOWN = 600;
const thumbnails = new Map();
let queue = Promise.resolve();

// One at a time, and only while it is in sight, since each reads a whole file.
async function fill(button) {
  const name = button.value;
  if (!button.dataset.isInSight || !button.isConnected) return;
  if (!thumbnails.has(name)) {
    thumbnails.set(name, await post("thumbnail", { file: name }).catch((fault) => ({ fault: fault.message })));
  }
  const { picture, facts, fault } = thumbnails.get(name);
  if (picture) button.querySelector("img").src = picture;
  button.querySelector("small").textContent = facts ?? "cannot be read as it is";
  button.title = fault ?? "";
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.dataset.isInSight = isIntersecting ? "yes" : "";
    if (isIntersecting) queue = queue.then(() => fill(target));
  }
});

function markOpenFile() {
  for (const button of all("#files button")) button.ariaPressed = `${button.value === state.file}`;
}

export function openFile(name) {
  state.file = name;
  known.chosenRegion = undefined;
  zoomBy(0);
  markOpenFile();
  tell("file");
  change({});
}

function showFiles() {
  const wanted = $("filter").value.toLowerCase();
  const files = [...filesOfKind("data"), ...filesOfKind("irf"), ...filesOfKind("result")];
  const matching = files.filter(({ name }) => name.toLowerCase().includes(wanted));
  const buttonOf = ({ name }) =>
    element("button", { type: "button", value: name }, element("img", { alt: "" }), name, element("small"));
  watcher.disconnect();
  $("files").replaceChildren(...matching.slice(0, MOST_SHOWN).map(buttonOf));
  for (const button of all("#files button")) {
    button.onclick = () => openFile(button.value);
    watcher.observe(button);
  }
  markOpenFile();
  const more = matching.length > MOST_SHOWN ? `The first ${MOST_SHOWN} of ${matching.length}; filter for others.` : "";
  const none = files.length === 0 ? `${known.folder.folder} has no files that annflim reads.` : "";
  say("listing-note", [known.folder.cut, more, none].filter(Boolean).join(" "));
}

export async function listFiles() {
  known.folder = await post("folder");
  showFiles();
  tell("folder", known.folder);
}

$("filter").oninput = showFiles;
$("relist").onclick = () => {
  thumbnails.clear();
  listFiles();
};
on("written", listFiles);
