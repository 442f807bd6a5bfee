// All that the user has chosen. It outlasts a reload of the page, but not the program.

const key = location.pathname;

export const state = {
  tab: undefined,
  file: undefined,
  shared: {}, // settings of all data files, by their flags' names; "" unsets one that the command gave
  own: {}, // by file: its plane, time and regions, and all that was changed of a result
  look: {}, // map, low, high, colours, region, patch
  cursors: undefined,
  cursorUse: "regions",
  clusters: "",
  rows: {}, // by file: isChosen, condition, replicate
  ...JSON.parse(sessionStorage.getItem(key) ?? "{}"),
};

// What the program has last said.
export const known = { folder: { files: [] }, shown: undefined, chosenRegion: undefined };

const listeners = {};

export function on(event, listener) {
  listeners[event] = [...(listeners[event] ?? []), listener];
}

export function tell(event, ...details) {
  for (const listener of listeners[event] ?? []) listener(...details);
}

export function remember() {
  try {
    sessionStorage.setItem(key, JSON.stringify(state));
  } catch {
    // Past the browser's quota, it only does not outlast a reload.
  }
}

export const filesOfKind = (...kinds) => known.folder.files.filter((file) => kinds.includes(file.kind));

export function ownSettings(file = state.file ?? "") {
  if (!Object.hasOwn(state.own, file)) state.own[file] = {};
  return state.own[file];
}

export const isResult = () => filesOfKind("result").some((file) => file.name === state.file);

// What the phasor's tools put in place of the regions or the mask.
export function phasorLabels() {
  const cursors = (state.cursors ?? []).map(({ name, g, s, radius }) => `${name}=${g}:${s}:${radius}`).join(",");
  const labels = cursors && state.cursorUse ? { [state.cursorUse]: `phasor:${cursors}` } : {};
  return state.clusters ? { ...labels, regions: `clusters:${state.clusters}` } : labels;
}

export function changes() {
  const file = state.file === undefined ? {} : { file: state.file };
  return { ...(isResult() ? {} : state.shared), ...ownSettings(), ...phasorLabels(), ...file };
}

export function request(more = {}) {
  return { ...state.look, changes: changes(), ...more };
}

export function change(values, target = isResult() ? ownSettings() : state.shared) {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) delete target[name];
    else target[name] = value;
  }
  remember();
  tell("change");
}

// With the next change.
export const showMap = (map) => Object.assign(state.look, { map, low: undefined, high: undefined });
export const changeOwn = (values) => change(values, ownSettings());
export const changeLook = (values) => change(values, state.look);
