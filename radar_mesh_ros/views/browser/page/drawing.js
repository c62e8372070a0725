// The floor, the radars with their fields and points, and the bodies. Places are [x, y, z] in metres.

import { dot, minus } from "./camera.js";

const GRID = "#2b2f3b";
const AXIS = "#4a5062";
const SCALE_TEXT = "#8a91a3";
const BACKGROUND = "#101218";
const LEVELS = { ok: "#5fd38a", warn: "#f0c04a", error: "#ff5c5c" };
const FLOOR_MARGIN = 2; // m of floor drawn around what is in view
const MOST_LINES = 30;
const HEADROOM = 2.1; // m
const ELBOW_ROOM = 0.7; // m
const BEAM = 0.45; // m, the length of the pyramid that stands for a radar
const LOOK_AHEAD = 3; // m along the boresight that stay in view
const SPARSE = 300; // points

const along = (place, direction, length) => place.map((value, axis) => value + length * direction[axis]);
const onFloor = ([x, y]) => [x, y, 0];
const css = (colour, brightness) => `rgb(${colour.map((share) => Math.round(255 * share * brightness))})`;
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

class Painter {
  constructor(context, camera) {
    Object.assign(this, { context, camera });
    Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: "center", lineJoin: "round" });
  }

  // Long lines are cut into short ones, so that only the part behind the camera is lost.
  line(places, colour, width = 1, dashes = []) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
    context.beginPath();
    let joined = false;
    places.slice(1).forEach((end, index) => {
      const step = minus(end, places[index]);
      const pieces = Math.min(Math.ceil(Math.hypot(...step)) || 1, MOST_LINES);
      for (let piece = 0; piece <= pieces; piece++) {
        const pixel = this.camera.project(along(places[index], step, piece / pieces));
        if (pixel) context[joined ? "lineTo" : "moveTo"](pixel[0], pixel[1]);
        joined = Boolean(pixel);
      }
    });
    context.stroke();
    context.setLineDash([]);
  }

  text(place, words, colour, raised = 0) {
    const pixel = this.camera.project(place);
    if (!pixel) return;
    const { context } = this;
    const half = context.measureText(words).width / 2 + 4;
    const width = 2 * this.camera.middle[0];
    const x = pixel[0] > 0 && pixel[0] < width ? Math.max(Math.min(pixel[0], width - half), half) : pixel[0];
    Object.assign(context, { fillStyle: colour, strokeStyle: BACKGROUND, lineWidth: 3 });
    context.strokeText(words, x, pixel[1] - raised);
    context.fillText(words, x, pixel[1] - raised);
  }

  floor() {
    const [low, high] = this.camera.box;
    const pitch = Math.ceil(Math.max(high[0] - low[0], high[1] - low[1], 1) / MOST_LINES);
    const first = low.map((value) => pitch * Math.floor((value - FLOOR_MARGIN) / pitch));
    const last = high.map((value) => pitch * Math.ceil((value + FLOOR_MARGIN) / pitch));
    for (const axis of [0, 1]) {
      const other = 1 - axis;
      const place = (value, across) => (axis ? [across, value, 0] : [value, across, 0]);
      // The figures run along the world's axis, or the nearest line to it that is in view.
      const figures = pitch * Math.round(Math.min(Math.max(0, low[other]), high[other]) / pitch);
      for (let value = first[axis]; value <= last[axis]; value += pitch) {
        this.line([place(value, first[other]), place(value, last[other])], value ? GRID : AXIS);
      }
      const pixelsApart = (pitch * this.camera.focal) / Math.hypot(...minus(place(low[axis], figures), this.camera.eye));
      const every = pitch * Math.ceil(50 / pixelsApart);
      for (let value = every * Math.ceil(first[axis] / every); value <= last[axis]; value += every) {
        if (value) this.text(place(value, figures), `${"xy"[axis]} ${value} m`, SCALE_TEXT, -4);
      }
    }
  }

  // A pyramid along the boresight with a mark on its top side, on a pole, inside the outline of its field.
  radar({ radar, field, level, name }) {
    const colour = LEVELS[level];
    if (field.length) this.line([...field, field[0]], colour, 1, [7, 5]);
    const [forward, left, up] = radar.axes;
    const { antenna } = radar;
    const mouth = along(antenna, forward, BEAM);
    const rim = (leftward, upward) => along(along(mouth, left, leftward * BEAM), up, upward * BEAM);
    const corners = [rim(0.7, 0.4), rim(-0.7, 0.4), rim(-0.7, -0.4), rim(0.7, -0.4)];
    this.line([antenna, onFloor(antenna)], SCALE_TEXT, 1.5);
    this.line([...corners, corners[0]], colour, 1.5);
    for (const corner of corners) this.line([antenna, corner], colour, 1.5);
    this.line([rim(0.25, 0.4), rim(0, 0.7), rim(-0.25, 0.4)], colour, 2.5);
    this.line([antenna, boresightEnd(radar)], colour, 1, [2, 4]);
    this.text(antenna, name, colour, -18);
  }

  points({ points, colours }) {
    const size = points.length > SPARSE ? 2 : 5;
    points.forEach((place, index) => {
      const pixel = this.camera.project(place);
      if (!pixel) return;
      this.context.fillStyle = `rgb(${colours[index]})`;
      this.context.fillRect(pixel[0] - size / 2, pixel[1] - size / 2, size, size);
    });
  }

  // Far triangles first, and both sides of each: thinning a mesh turns some of them over.
  body({ vertices, faces, bones, colour, held }) {
    const { context, camera } = this;
    const pixels = vertices.map((place) => camera.project(place));
    const light = along(camera.up, camera.ahead, -1.5);
    const depth = (face) => pixels[face[0]][2] + pixels[face[1]][2] + pixels[face[2]][2];
    const visible = faces.filter((face) => face.every((corner) => pixels[corner]));
    context.lineWidth = 0.7;
    for (const [a, b, c] of visible.sort((one, other) => depth(other) - depth(one))) {
      const normal = cross(minus(vertices[b], vertices[a]), minus(vertices[c], vertices[a]));
      const lit = Math.abs(dot(normal, light)) / (Math.hypot(...normal) * Math.hypot(...light) + 1e-12);
      context.fillStyle = context.strokeStyle = css(colour, (0.4 + 0.6 * lit) * (held ? 0.5 : 1));
      context.beginPath();
      for (const corner of [a, b, c]) context.lineTo(pixels[corner][0], pixels[corner][1]);
      context.fill();
      context.stroke(); // hides the seams
    }
    for (let end = 0; !faces.length && end < bones.length; end += 2) {
      this.line(bones.slice(end, end + 2), css(colour, held ? 0.5 : 1), 3);
    }
  }

  caption(person) {
    const top = person.bones.reduce((highest, place) => (place[2] > highest[2] ? place : highest));
    const words = `${person.id}: ${person.distance}${person.condition === "unknown" ? "" : `, ${person.condition}`}`;
    this.text(along(top, [0, 0, 1], 0.2), words, person.fallen ? LEVELS.error : "#fff", 8);
  }
}

// Where the boresight meets the floor, if it does so nearby.
function boresightEnd({ antenna, axes: [forward] }) {
  return along(antenna, forward, Math.min(LOOK_AHEAD, forward[2] < 0 ? -antenna[2] / forward[2] : Infinity));
}

const pelvis = (person) => person.bones[1];

function placesOfInterest(radars, people, wholeField) {
  const spots = [...people.map(pelvis), ...radars.map(({ radar }) => boresightEnd(radar))];
  return [
    ...spots.flatMap(([x, y]) => [
      [x - ELBOW_ROOM, y - ELBOW_ROOM, 0],
      [x + ELBOW_ROOM, y + ELBOW_ROOM, HEADROOM],
    ]),
    ...radars.flatMap(({ radar, field }) => [radar.antenna, ...(wholeField ? field : [])]),
  ];
}

// Draw stations that share a world. A fused list stands for its radars' own people while it lasts.
export function draw(canvas, camera, stations, wholeField) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio; // which also clears it
  canvas.height = height * devicePixelRatio;
  const fused = stations.filter((station) => station.fused && station.seeing);
  const people = (fused.length ? fused : stations).flatMap((station) => station.people);
  const radars = stations.filter((station) => station.radar);
  const places = placesOfInterest(radars, people, wholeField).filter((place) => place.every(Number.isFinite));
  if (places.length) camera.enclose(places);
  if (!camera.box || !width || !height) return;
  camera.aim(width, height);

  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const painter = new Painter(context, camera);
  const depth = (person) => dot(pelvis(person), camera.ahead);
  painter.floor();
  for (const station of stations) painter.points(station);
  for (const person of people.sort((one, other) => depth(other) - depth(one))) painter.body(person);
  for (const station of stations) if (station.points.length <= SPARSE) painter.points(station);
  for (const station of radars) painter.radar(station);
  for (const person of people) painter.caption(person);
}
