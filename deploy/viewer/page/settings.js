// The controls of the fit. Each stands for the flag of its name.
import { $, all, fillSelect } from "./dom.js";
import { change, changeOwn, changes, filesOfKind, known, on, ownSettings, showMap, state } from "./state.js";

// These make the phasor the method, so they are offered beside any other.
const ALWAYS_OFFERED = ["phasor-components", "fret-trajectory", "reference-tau", "cell-diameter"];

// No file has this name.
const TAIL = "/";

const inputs = all("[data-setting]");
const settingOf = (name) => changes()[name] ?? known.shown?.controls?.values[name] ?? "";

function fileOptions(setting, ...kinds) {
  const given = known.folder.given?.[setting];
  const names = new Set([...(given ? [given] : []), ...filesOfKind(...kinds).map((file) => file.name)]);
  names.delete("auto");
  return [...names].map((name) => [name, name.replace(/^([A-Z]:)?[/\\].*[/\\]/, "")]);
}

function showFileChoices() {
  const model = settingOf("model") || (changes().model ?? known.folder.given?.model ?? "");
  fillSelect("model", [["", "none"], ...fileOptions("model", "model")], model);
  const without = settingOf("reference")
    ? "from the reference dye"
    : model
      ? "the network's"
      : "estimated from the data";
  // The likeliest come first.
  const recordings = fileOptions("irf", "decay", "data").sort((a, b) => /irf/i.test(b[0]) - /irf/i.test(a[0]));
  const irfs = filesOfKind("irf").map(({ name }) => [name, `${name} (an IRF)`]);
  const others = recordings.filter(([name]) => !irfs.some(([irf]) => irf === name));
  const ways = [["", without], model ? ["auto", "estimated from the data"] : [TAIL, "none: a tail fit"]];
  const irf = settingOf("irf") === "auto" && !model ? "" : settingOf("irf");
  fillSelect("irf", [...ways, ...irfs, ...others], settingOf("tail") === "true" ? TAIL : irf);
  $("irf-note").hidden = irfs.length === 0 || Boolean(model || irf || settingOf("reference"));
  fillSelect("reference", [["", "none"], ...fileOptions("reference", "decay", "data")], settingOf("reference"));
  const mask = settingOf("mask");
  const masks = [["", "none"], ["auto", "the sample, found"], ...fileOptions("mask", "labels")];
  fillSelect("mask", mask.startsWith("phasor:") ? [[mask, "the phasor's cursors"]] : masks, mask);
}

function setSlider(id, value, range = {}) {
  if (!$(id).matches(":active")) Object.assign($(id), range, { value });
}

function showSliders({ inferred, unused }) {
  const shift = Number(settingOf("shift") || inferred.shift);
  if (!settingOf("shift") || Math.abs(shift - $("shift-slider").value) > 0.002) {
    setSlider("shift-slider", shift, { min: (shift - 0.3).toFixed(3), max: (shift + 0.3).toFixed(3) });
  }
  const [from, to] = (inferred.window ?? "0:0").split(":");
  setSlider("window-from", from, { max: inferred.span });
  setSlider("window-to", to, { max: inferred.span });
  $("window-sliders").hidden = unused.includes("window");
  setSlider("bin-slider", Number(settingOf("bin")) || 0);
}

function showInputs(controls) {
  for (const input of [...inputs, $("fret-trajectory")]) {
    input.closest("label").hidden = controls.unused.includes(input.id) && !ALWAYS_OFFERED.includes(input.id);
    if (input.id in controls.inferred) input.placeholder = controls.inferred[input.id];
    // What is being typed has not been sent yet.
    if (input.type === "checkbox") input.checked = settingOf(input.id) === "true";
    else if (!input.dataset.isTyping) input.value = settingOf(input.id);
  }
  // It stays ticked while it waits for the donor's lifetime.
  $("fret-trajectory").checked = settingOf("fret-trajectory") === "true" && controls.method === "phasor";
  $("tail-note").hidden = !controls.unused.includes("shift");
}

function showImageChoices(controls) {
  const areSeveral = controls.channelNames.length > 0;
  if (areSeveral) fillSelect("channel", controls.channelNames, controls.shownChannel);
  else fillSelect("channel", [...Array(controls.channels).keys()], controls.channel);
  $("channel").closest("label").hidden = controls.channels < 2 && !areSeveral;
  if (document.activeElement !== $("channels")) $("channels").value = areSeveral ? settingOf("channel") : "";
  setSlider("plane", controls.plane, { max: controls.planes - 1 });
  $("plane").closest("label").hidden = controls.planes < 2;
  $("plane-name").value = controls.plane;
  setSlider("image", controls.image ?? -1, { min: controls.hasSum ? -1 : 0, max: controls.images - 1 });
  $("image").closest("label").hidden = controls.images < 2;
  $("image-name").value = controls.image ?? "all";
}

on("view", ({ controls, isCurrent }) => {
  if (!controls || !isCurrent) return;
  const methods = controls.methods.map((name) => [name, controls.titles[name].replace(/^./, (a) => a.toUpperCase())]);
  fillSelect("method", methods, controls.method);
  showFileChoices();
  showInputs(controls);
  showSliders(controls);
  showImageChoices(controls);
});
on("folder", showFileChoices);

// A file that lacks the chosen channel shows no control to choose another with.
on("fault", (text) => {
  if (state.shared.channel !== undefined && /--channel is/.test(text) && known.shown?.file !== state.file) {
    change({ channel: undefined });
  }
});

for (const input of inputs) {
  input.oninput = () => {
    input.dataset.isTyping = "yes";
  };
  input.onchange = () => {
    delete input.dataset.isTyping;
    const value = input.type === "checkbox" ? (input.checked ? "true" : "") : input.value.trim();
    if (input.id === "derive") showMap(value.split(";").at(-1).split("=")[0].trim());
    const needsPhasor = input.id === "phasor-components" && value;
    if (needsPhasor) showMap("share1");
    change({ [input.id]: value, ...(needsPhasor ? { method: "phasor" } : {}) });
  };
}

// A shift is that of one IRF.
export function chooseModel(model) {
  change({
    model,
    method: undefined,
    shift: "",
    ...(model ? { irf: "", tail: "", reference: "", window: undefined } : {}),
  });
}

$("model").onchange = () => chooseModel($("model").value);
$("method").onchange = () => change({ method: $("method").value });
$("irf").onchange = () => {
  const isTail = $("irf").value === TAIL;
  change({ irf: isTail ? "" : $("irf").value, tail: isTail ? "true" : "", reference: "", shift: "" });
};
$("reference").onchange = () => change({ reference: $("reference").value, irf: "", tail: "", shift: "" });
$("mask").onchange = () => change({ mask: $("mask").value });
$("fret-trajectory").onchange = () => {
  if ($("fret-trajectory").checked) showMap("fret_efficiency");
  if ($("fret-trajectory").checked && !settingOf("donor-tau")) $("donor-tau").focus();
  change($("fret-trajectory").checked ? { "fret-trajectory": "true", method: "phasor" } : { "fret-trajectory": "" });
};
$("channel").onchange = () =>
  change({ [known.shown.controls.channelNames.length > 0 ? "shown" : "channel"]: $("channel").value });
$("channels").onchange = () => change({ channel: $("channels").value.replaceAll(" ", "") });
$("all-channels").onclick = () => change({ channel: [...Array(known.shown.controls.channels).keys()].join(",") });
$("plane").oninput = () => changeOwn({ plane: $("plane").value });
$("image").oninput = () => changeOwn({ image: $("image").value < 0 ? undefined : $("image").value });

function slide(name, value) {
  $(name).value = value;
  change({ [name]: value });
}

$("shift-slider").oninput = () => slide("shift", $("shift-slider").value);
$("bin-slider").oninput = () => slide("bin", $("bin-slider").value);
$("bin-auto").onclick = () => slide("bin", "auto");
for (const id of ["window-from", "window-to"]) {
  $(id).oninput = () => {
    const ends = ["window-from", "window-to"].map((end) => Number(Number($(end).value).toPrecision(4)));
    slide("window", `${Math.min(...ends)}:${Math.max(...ends)}`);
  };
}

$("reset-settings").onclick = () => {
  const isOfRegions = ([name]) => name === "regions" || name === "leave-out";
  state.own[state.file ?? ""] = Object.fromEntries(Object.entries(ownSettings()).filter(isOfRegions));
  Object.assign(state, { shared: {}, cursors: [], clusters: "" });
  for (const input of inputs) input.value = "";
  change({});
};
