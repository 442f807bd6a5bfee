// Text from the program, a file or the user is only ever set as text.

export const $ = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

export function say(id, text) {
  $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

export function showPicture(id, url) {
  $(id).hidden = !url;
  if (url) $(id).src = url;
}

export function fillList(id, texts) {
  $(id).replaceChildren(...texts.map((text) => element("li", {}, text)));
}

// The first row is the header.
export function fillTable(id, rows) {
  const rowOf = (cells, index) =>
    element("tr", {}, ...cells.map((cell) => element(index === 0 ? "th" : "td", {}, cell)));
  $(id).replaceChildren(...rows.map(rowOf));
}

// An option is a value, or a value and its label. An open list is left alone unless it has to change.
export function fillSelect(id, options, value) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [`${option}`, `${option}`]));
  if (!pairs.some(([own]) => own === `${value}`)) pairs.push([`${value}`, `${value}`]);
  const now = [...$(id).options].map((option) => [option.value, option.text]);
  if (JSON.stringify(pairs) !== JSON.stringify(now)) {
    $(id).replaceChildren(...pairs.map(([own, label]) => new Option(label, own)));
  }
  $(id).value = value;
}

// As shares of a picture's width and height.
export function shareAt(picture, event) {
  const box = picture.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

export function boxBetween(from, to) {
  return [Math.min(from[0], to[0]), Math.min(from[1], to[1]), Math.max(from[0], to[0]), Math.max(from[1], to[1])];
}

export function place(id, box, unit) {
  $(id).toggleAttribute("hidden", !box);
  if (!box) return;
  const [left, top, right, bottom] = box;
  const sizes = { left, top, width: right - left, height: bottom - top };
  for (const [name, size] of Object.entries(sizes)) $(id).style[name] = size + unit;
}

// `begin` gets the first event, and returns `move(event, isClick)` and `end(isClick)`.
export function onDrag(stage, begin) {
  stage.onpointerdown = (first) => {
    const { move, end } = begin(first);
    let isClick = true;
    stage.setPointerCapture(first.pointerId);
    stage.onpointermove = (event) => {
      isClick &&= Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < 4;
      move?.(event, isClick);
    };
    stage.onpointermove(first);
    stage.onlostpointercapture = () => {
      stage.onpointermove = null;
      end?.(isClick);
    };
  };
}
