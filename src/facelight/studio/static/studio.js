// The page's controls. The server does all the lighting; the page only edits a look.

import { Handles, anglesAt, isBehind, placeOf } from "./handles.js";
import { History } from "./history.js";
import { Picture, draw } from "./picture.js";
import { Photo, ask, newest, settings, upload } from "./server.js";

const UNCHANGED = { lights: [], ambient: 0, keep: 1 };
const NEW_LIGHT = { azimuth: 45, elevation: 15, intensity: 0.6, color: "white", size: 30, distance: 2 };
const WHITE_KELVIN = 6500;
const THUMBNAIL_PIXELS = 144;

const $ = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const isOn = (id) => $(id).ariaPressed === "true";

const fresh = (look) => ({ look: structuredClone(look), faces: null, panorama: null, turn: 0 });
let history = new History(fresh(settings.looks[settings.default]));
let photo, noticeTimer, selected = 0, colors = [], openings = 0;

const look = () => history.state.look;
const light = () => look().lights[selected];
const asked = () => ({ look: look(), faces: history.state.faces });
const height = (face) => face.box[3] - face.box[1];
const mainFace = () =>
  photo.faces
    .filter((face) => history.state.faces?.includes(face.number) ?? true)
    .reduce((a, b) => (height(b) > height(a) ? b : a));

const picture = new Picture($("picture"), {
  wanted: () => (isOn("before") ? { look: UNCHANGED, faces: [] } : asked()),
  drawn(rgbs) {
    const hex = (rgb) => `#${rgb.map((v) => Math.round(255 * v).toString(16).padStart(2, "0")).join("")}`;
    const now = rgbs.map(hex);
    if (isOn("before") || String(now) === String(colors)) return;
    colors = now;
    showControls();
  },
  moved: () => refresh(),
  failed: complain,
});

const handles = new Handles($("handles"), {
  select,
  move: (index, angles) => edit(() => Object.assign(look().lights[index], angles), false),
  settle,
  remove: (index) => edit(() => look().lights.splice(index, 1)),
});

// Messages

function say(words, { isError = false, stays = isError } = {}) {
  clearTimeout(noticeTimer);
  $("notice").hidden = !words;
  $("notice").classList.toggle("error", isError);
  $("message").textContent = words;
  if (!stays) noticeTimer = setTimeout(() => ($("notice").hidden = true), 5000);
}

function complain(error) {
  say(`Sorry, ${error.message}`, { isError: true });
}

// `work` may return what to say when it is done.
async function busy(words, work) {
  say(words, { stays: true });
  document.body.classList.add("busy");
  try {
    say((await work()) ?? "");
  } catch (error) {
    complain(error);
  }
  document.body.classList.remove("busy");
}

// Editing

function edit(change, isWhole = true) {
  const before = JSON.stringify([look().lights, look().ambient]), had = look();
  change();
  // Once its lights are changed by hand, a look is no longer a copy of a portrait or a panorama.
  if (look() === had && before !== JSON.stringify([had.lights, had.ambient])) {
    delete had.reference;
    history.state.panorama = null;
  }
  $("before").ariaPressed = false;
  $("command").hidden = true;
  if (isWhole) history.settle();
  refresh();
}

function settle() {
  history.settle();
  showControls();
}

function select(index) {
  selected = index;
  showControls();
}

function useLook(next, panorama = null) {
  edit(() => Object.assign(history.state, fresh(next), { faces: history.state.faces, panorama }));
}

function addLight(angles) {
  edit(() => (selected = look().lights.push({ ...NEW_LIGHT, ...angles }) - 1));
}

function refresh() {
  if (!photo) return;
  showControls();
  picture.update();
}

function showControls() {
  if (!photo) return;
  const { lights } = look(), face = mainFace(), { faces, panorama, turn } = history.state;
  selected = Math.max(Math.min(selected, lights.length - 1), 0);
  handles.show({ lights, colors, selected, ring: picture.ringAbout(face.box), old: face.light });
  $("handles").hidden = isOn("bare") || isOn("before");
  $("undo").disabled = !history.canUndo;
  $("redo").disabled = !history.canRedo;
  const estimate = `This photo has ${face.light.words}.`;
  if ($("estimate").textContent !== estimate) $("estimate").textContent = estimate;
  $("light").hidden = !light();
  $("turning").hidden = !panorama;
  showSlider($("turn"), turn, `${turn}°`);
  for (const input of document.querySelectorAll("[data-look], [data-light]")) {
    const value = input.dataset.look ? look()[input.dataset.look] : (light()?.[input.dataset.light] ?? 0);
    showSlider(input, value, `${Number(value.toFixed(input.step ? 2 : 0))}${input.dataset.unit ?? ""}`);
  }
  if (light()) {
    const kelvin = /^(\d+)K$/i.exec(light().color)?.[1];
    showSlider($("kelvin"), kelvin ?? WHITE_KELVIN, kelvin ? `${kelvin} K` : light().color === "white" ? "white" : "colour");
    if (document.activeElement !== $("color")) $("color").value = colors[selected] ?? "#ffffff";
    $("behind").checked = isBehind(light());
  }
  if ($("chips").children.length !== lights.length) {
    const chip = (_, index) => element("button", { textContent: `Light ${index + 1}`, onclick: () => select(index) });
    $("chips").replaceChildren(...lights.map(chip));
  }
  [...$("chips").children].forEach((chip, index) => (chip.ariaPressed = index === selected));
  [...$("faces").children].forEach((chip, number) => (chip.ariaPressed = faces?.includes(number) ?? true));
  for (const button of $("presets").children) {
    button.ariaPressed = JSON.stringify(settings.looks[button.value]) === JSON.stringify(look());
  }
}

function showSlider(input, value, words) {
  input.value = value;
  // Text that is set again, even to the same, has the whole panel laid out and painted.
  if (input.ariaValueText !== words) input.ariaValueText = input.nextElementSibling.textContent = words;
}

function slide(input, change) {
  input.oninput = () => edit(() => change(input.valueAsNumber), false);
  input.onchange = settle;
}

for (const input of document.querySelectorAll("[data-look]")) slide(input, (value) => (look()[input.dataset.look] = value));
for (const input of document.querySelectorAll("[data-light]")) slide(input, (value) => (light()[input.dataset.light] = value));
slide($("kelvin"), (value) => (light().color = value === WHITE_KELVIN ? "white" : `${value}K`));
slide($("color"), () => (light().color = $("color").value));
$("behind").onchange = () => edit(() => Object.assign(light(), anglesAt(placeOf(light()), $("behind").checked)));
$("add").onclick = () => addLight({ azimuth: NEW_LIGHT.azimuth - 20 * (look().lights.length % 4) + 20 });
$("picture").ondblclick = (event) => addLight(anglesAt(handles.placeAt(event), false));
$("remove").onclick = () => edit(() => look().lights.splice(selected, 1));

const turnPanorama = newest(
  1,
  async () => {
    const { panorama } = history.state, turn = $("turn").valueAsNumber;
    return { panorama, turn, turned: await (await ask(`turn?degrees=${turn}`, { look: panorama })).json() };
  },
  ({ panorama, turn, turned: { lights, surround } }, isLast) => {
    if (panorama !== history.state.panorama) return;
    const next = { look: { ...look(), lights, surround }, turn: isLast ? turn : $("turn").valueAsNumber };
    edit(() => Object.assign(history.state, next), isLast && !$("turn").matches(":active"));
  },
  complain,
);
$("turn").oninput = () => {
  history.state.turn = $("turn").valueAsNumber;
  turnPanorama();
};
$("turn").onchange = turnPanorama;

// The view

function toggle(id) {
  $(id).ariaPressed = !isOn(id);
  if (id === "zoom") {
    const [left, top, right, bottom] = mainFace().box;
    picture.middle = isOn(id) ? [(left + right) / 2, (top + bottom) / 2] : undefined;
    $("picture").classList.toggle("zoomed", isOn(id));
  }
  refresh();
}

function travel(steps) {
  history.go(steps);
  edit(() => {});
}

for (const id of ["before", "zoom", "bare"]) $(id).onclick = () => toggle(id);
$("undo").onclick = () => travel(-1);
$("redo").onclick = () => travel(1);
$("dismiss").onclick = () => say("");
document.onkeydown = (event) => {
  const key = event.key.toLowerCase(), isCommand = event.ctrlKey || event.metaKey;
  const actions = isCommand
    ? { z: () => travel(event.shiftKey ? 1 : -1), y: () => travel(1), s: savePhoto }
    : { b: () => toggle("before"), z: () => toggle("zoom"), h: () => toggle("bare") };
  if (!photo || event.altKey || !Object.hasOwn(actions, key)) return;
  event.preventDefault();
  actions[key]();
};

// Files in

function openPhoto(file) {
  const number = ++openings;
  return busy(`Opening ${file.name}…`, async () => {
    const next = await Photo.open(file);
    if (number !== openings) return next.close();
    photo?.close();
    photo = picture.photo = next;
    history = new History({ ...history.state, faces: null });
    $("name").textContent = file.name;
    $("welcome").hidden = true;
    $("panel").disabled = $("tools").disabled = $("save").disabled = false;
    $("group").hidden = photo.faces.length < 2;
    $("faces").replaceChildren(
      ...photo.faces.map(({ number }) => element("button", { textContent: `Face ${number + 1}`, title: "Counted from the left", onclick: () => toggleFace(number) })),
    );
    if (isOn("zoom")) toggle("zoom");
    edit(() => {});
    drawPresets();
  });
}

function toggleFace(number) {
  const all = photo.faces.map((face) => face.number), now = history.state.faces ?? all;
  const next = all.filter((other) => now.includes(other) !== (other === number));
  if (!next.length) return say("At least one face stays chosen.");
  edit(() => (history.state.faces = next));
  drawPresets();
}

const drawPresets = newest(
  1,
  async () => {
    const { box: [left, top, right, bottom], number } = mainFace(), reach = 0.72 * (bottom - top), shown = photo;
    const part = [-1, 1].flatMap((sign) => [(left + right) / 2, (top + bottom) / 2 - 0.1 * reach].map((at) => Math.round(at + sign * reach)));
    for (const button of $("presets").children) {
      if (shown !== photo) return;
      const response = await shown.ask("preview", { look: settings.looks[button.value], faces: [number], part, longest: THUMBNAIL_PIXELS });
      draw(button.firstChild, await createImageBitmap(await response.blob()));
    }
  },
  () => {},
  complain,
);

for (const [name, preset] of Object.entries(settings.looks)) {
  const button = element("button", { value: name, onclick: () => useLook(preset) });
  button.append(element("canvas"), name.replace("-", " "));
  $("presets").append(button);
}

function takeLight(path, file) {
  return busy(`Reading ${file.name}…`, async () => {
    if (!photo) throw new Error("open a photo first, and then its light");
    const next = await upload(path, file);
    useLook(next, path === "environment" ? next : null);
  });
}

function openAny(file) {
  if (/\.(hdr|exr)$/i.test(file.name)) return takeLight("environment", file);
  return /\.json$/i.test(file.name) ? takeLight("look", file) : openPhoto(file);
}

function picker(buttons, input, use) {
  for (const id of buttons) $(id).onclick = () => $(input).click();
  $(input).onchange = () => {
    const [file] = $(input).files;
    $(input).value = "";
    if (file) use(file);
  };
}

picker(["open", "pick"], "photo-file", openPhoto);
picker(["match"], "match-file", (file) => takeLight("match", file));
picker(["environment"], "environment-file", (file) => takeLight("environment", file));
picker(["load"], "load-file", (file) => takeLight("look", file));
$("sample").onclick = async () => openPhoto(new File([await (await fetch("sample.jpg")).blob()], "sample.jpg"));
document.onpaste = ({ clipboardData: { files } }) => files.length && openAny(files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  const [file] = event.dataTransfer.files;
  if (file) openAny(file);
  else complain(new Error("that is not a file; save the picture first, and drop the file"));
};
addEventListener("pagehide", (event) => event.persisted || photo?.close());

// Files out

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return `Saved ${name}.`;
}

function savePhoto() {
  const saved = photo;
  return busy("Relighting at full size…", async () => {
    const response = await saved.ask("result", { ...asked(), strip_metadata: $("strip").checked });
    return download(await response.blob(), saved.result_name);
  });
}

const describeLights = async () => (await photo.ask("lights", asked())).json();
const saveLights = ({ file }) => download(new Blob([file], { type: "application/json" }), photo.lights_name);

$("save").onclick = savePhoto;
$("save-lights").onclick = () => busy("", async () => saveLights(await describeLights()));
$("copy").onclick = () =>
  busy("", async () => {
    const lights = await describeLights();
    Object.assign($("command"), { textContent: lights.command, hidden: false }).scrollIntoView({ block: "nearest" });
    const copied = await navigator.clipboard.writeText(lights.command).then(() => "Copied the command.", () => "The command is under Keep.");
    return `${copied} Put your folder in place of “photos”.${lights.needs_file ? ` ${saveLights(lights)} The command reads it.` : ""}`;
  });
