// An orbiting camera that keeps everything of interest in the picture, whatever the window's shape.

const BEHIND = { turn: 0.65, tilt: 0.42 }; // rad, from the world's -x and from the floor
const ABOVE = { turn: 0, tilt: Math.PI / 2 };
const FOCAL = 1.7; // in lengths of the picture's shorter side
const FILL = 0.47; // share of each side, from the middle, that the box may reach
const NEAREST = 0.2; // m
const SHRINK_SECONDS = 8;
const TURN_PER_PIXEL = 0.008;

export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Camera {
  constructor(canvas, changed) {
    Object.assign(this, BEHIND, { changed, zoom: 1, box: null, fitted: 0 });
    const touches = new Map();
    const spread = () => {
      const [first, second] = touches.values();
      return Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY) + 1;
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      touches.set(event.pointerId, event);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => touches.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const last = touches.get(event.pointerId);
      if (!last) return;
      const before = touches.size > 1 && spread();
      touches.set(event.pointerId, event);
      if (before) return this.zoomBy(spread() / before);
      this.turn -= TURN_PER_PIXEL * (event.clientX - last.clientX);
      this.tilt = clamp(this.tilt + TURN_PER_PIXEL * (event.clientY - last.clientY), 0.02, ABOVE.tilt);
      changed();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 600));
    };
  }

  zoomBy(factor) {
    this.zoom = clamp(this.zoom * factor, 0.3, 6);
    this.changed();
  }

  lookFromBehind() {
    Object.assign(this, BEHIND).refit();
  }

  lookFromAbove() {
    Object.assign(this, ABOVE).refit();
  }

  refit() {
    Object.assign(this, { zoom: 1, box: null }).changed();
  }

  // The box around `places` [m] grows at once and shrinks slowly, so that the picture is steady.
  enclose(places) {
    const now = performance.now() / 1000;
    const kept = Math.exp((this.fitted - now) / SHRINK_SECONDS);
    this.fitted = now;
    this.box = [Math.min, Math.max].map((extreme, side) =>
      [0, 1, 2].map((axis) => {
        const needed = extreme(...places.map((place) => place[axis]));
        return this.box ? extreme(needed, needed + kept * (this.box[side][axis] - needed)) : needed;
      }),
    );
  }

  // Stand just far enough back to see the whole box in a picture of this size [px].
  aim(width, height) {
    const [sinTurn, cosTurn] = [Math.sin(this.turn), Math.cos(this.turn)];
    const [sinTilt, cosTilt] = [Math.sin(this.tilt), Math.cos(this.tilt)];
    this.ahead = [cosTilt * cosTurn, cosTilt * sinTurn, -sinTilt];
    this.right = [sinTurn, -cosTurn, 0];
    this.up = [sinTilt * cosTurn, sinTilt * sinTurn, cosTilt];
    this.middle = [width / 2, height / 2];
    const focal = FOCAL * Math.min(width, height);
    const [low, high] = this.box;
    const target = low.map((value, axis) => (value + high[axis]) / 2);
    let back = 1;
    for (let bits = 0; bits < 8; bits++) {
      const corner = target.map((value, axis) => this.box[(bits >> axis) & 1][axis] - value);
      const across = Math.abs(dot(corner, this.right)) / width;
      const upward = Math.abs(dot(corner, this.up)) / height;
      back = Math.max(back, (Math.max(across, upward) * focal) / FILL - dot(corner, this.ahead));
    }
    this.eye = target.map((value, axis) => value - back * this.ahead[axis]);
    this.focal = focal * this.zoom;
  }

  // [x, y] in pixels and the depth [m] of a place; null if it is behind the camera.
  project(place) {
    const seen = minus(place, this.eye);
    const depth = dot(seen, this.ahead);
    if (!(depth > NEAREST)) return null;
    const scale = this.focal / depth;
    return [this.middle[0] + scale * dot(seen, this.right), this.middle[1] - scale * dot(seen, this.up), depth];
  }
}
