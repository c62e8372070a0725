// Asks the program for its state again and again, and shows nothing that it has not just been told.

import { Camera } from "./camera.js";
import { showCards } from "./cards.js";
import { draw } from "./drawing.js";

const PERIOD_MS = 70;
const RETRY_MS = 500;
const PATIENCE_MS = 1500; // an answer counts for this long from when it was asked for
const LOST =
  "No answer from the program: it has ended or hangs, or the network is down. " +
  "Nothing is known about the room. This page keeps trying.";
const EMPTY = "Waiting for a human_mesh topic. Start the nodes, in the same ROS domain.";

const canvas = document.querySelector("canvas");
const notice = document.querySelector("#notice");
const worlds = document.querySelector("#world");
const wholeField = document.querySelector("#field");
const camera = new Camera(canvas, redraw);
let stations = [];
let expiry;

function unpack(text, Kind) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new Kind(bytes.buffer);
}

function triples(text, Kind = Float32Array) {
  const flat = unpack(text, Kind);
  const rows = [];
  for (let at = 0; at < flat.length; at += 3) rows.push([flat[at], flat[at + 1], flat[at + 2]]);
  return rows;
}

function decode(station) {
  return {
    ...station,
    field: triples(station.field),
    points: triples(station.points),
    colours: triples(station.colours, Uint8Array),
    people: station.people.map((person) => ({
      ...person,
      bones: triples(person.bones),
      vertices: triples(person.vertices),
      faces: triples(person.faces, Uint16Array),
    })),
  };
}

// Radars that share no world frame cannot be drawn on one floor, so the user chooses.
function offerWorlds() {
  const names = [...new Set(stations.map((station) => station.world))];
  worlds.hidden = names.length < 2;
  const offered = [...worlds.options].map((option) => option.value);
  if (names.length && JSON.stringify(names) !== JSON.stringify(offered)) {
    const chosen = worlds.value;
    worlds.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  }
}

function redraw() {
  const drawn = stations.filter((station) => station.world === worlds.value);
  draw(canvas, camera, drawn, wholeField.getAttribute("aria-pressed") === "true");
}

function show(latest, level, text) {
  stations = latest;
  notice.hidden = stations.length > 0;
  notice.className = `status ${level}`;
  if (notice.textContent !== text) notice.textContent = text;
  offerWorlds();
  showCards(stations);
  redraw();
}

async function ask() {
  const asked = performance.now();
  const left = () => asked + PATIENCE_MS - performance.now();
  const response = await fetch("state", { signal: AbortSignal.timeout(PATIENCE_MS) });
  const latest = (await response.json()).map(decode);
  if (document.hidden || left() < 0) return;
  clearTimeout(expiry);
  expiry = setTimeout(() => show([], "error", LOST), left());
  show(latest, "warn", latest.length ? "" : EMPTY);
}

async function poll() {
  let pause = PERIOD_MS;
  try {
    if (!document.hidden) await ask();
  } catch {
    show([], "error", LOST);
    pause = RETRY_MS;
  }
  setTimeout(poll, pause);
}

// A hidden tab's timers may stand still, so it must not keep a picture to come back to.
document.addEventListener("visibilitychange", () => {
  clearTimeout(expiry);
  show([], "warn", "Connecting.");
});
document.querySelector("#side").onclick = () => camera.lookFromBehind();
document.querySelector("#top").onclick = () => camera.lookFromAbove();
wholeField.onclick = () => {
  wholeField.setAttribute("aria-pressed", wholeField.getAttribute("aria-pressed") !== "true");
  camera.refit();
};
worlds.onchange = () => camera.refit();
window.onresize = redraw;
poll();
