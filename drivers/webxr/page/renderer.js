// Draws the newest view that xrapp has sent (`view.py`), always from the headset's own newest pose.

import { Assets } from "./assets.js";
import { Figures, MESHES } from "./figures.js";
import { paintPanel, paintText } from "./lettering.js";
import { Painter } from "./painter.js";
import { UNMOVED, facing, inverse, matrixOf, minus, times } from "./poses.js";

const IDENTITY = matrixOf(UNMOVED);
const CLEAR = [0, 0, 0, 0];
const DAY = { horizon: [0.8, 0.86, 0.92, 1], zenith: [0.36, 0.56, 0.84, 1] };
const FLOORS = { grid: [0.56, 0.58, 0.6], wood: [0.62, 0.48, 0.35] };
const NOTICE_PLACE = matrixOf([0, -0.3, -1.2, 0, 0, 0, 1]);
const NOTICE_LOOK = [0.045, [1, 1, 1], { width: 18, hasBoard: true }];
const NO_VIEW = {
  time: NaN,
  number: -1,
  space: UNMOVED,
  environment: { sky: "day", floor: "grid", sun: [0.58, -0.76, -0.29] },
  ...{ fixed: {}, shapes: {}, labels: [], stimuli: [], panels: [], people: [] },
};

export class Renderer {
  #painter;
  #assets;
  #meshes;
  #view = { ...NO_VIEW };
  // By layer and mesh, the rows that are on the GPU.
  #rows = new Map();
  // The texts and panels of this frame and of the last, by their content.
  #painted = new Map();
  #paintedBefore = new Map();
  #plan = null;

  constructor(gl) {
    this.#painter = new Painter(gl);
    this.#assets = new Assets(this.#painter);
    this.#meshes = new Map(Object.entries(MESHES).map(([name, mesh]) => [name, this.#painter.mesh(mesh)]));
  }

  update(changes) {
    Object.assign(this.#view, changes);
  }

  // After a new connection, the view at hand may be another run's, whose times mean nothing now.
  awaitView() {
    this.#view.time = NaN;
  }

  preload(images) {
    for (const address of images) this.#assets.image(address);
  }

  // Settle what this frame's image holds, and return the account of it that times the stimuli.
  prepare(viewer, firstInSpace) {
    const isBlank = !viewer || this.#view.number < firstInSpace;
    const view = isBlank ? { ...NO_VIEW, environment: this.#view.environment } : this.#view;
    const plan = { view, space: matrixOf(view.space), inWorld: [], onHead: [], panorama: null };
    const lacking = [];
    this.#forgetUnused();
    for (const { number, placement, pose, size, colour, text, image } of view.stimuli) {
      const flat = text ? this.#text(text, size[0], colour) : { texture: image && this.#assets.image(image), size };
      const placed = { texture: flat.texture, size: flat.size.slice(0, 2), matrix: matrixOf(pose) };
      if (!flat.texture) lacking.push(number);
      else if (placement === "panorama") plan.panorama = placed;
      else (placement === "head" ? plan.onHead : plan.inWorld).push(placed);
    }
    this.#plan = plan;
    return { time: this.#view.time, isBlank, lacking };
  }

  draw(layer, viewer, inputs, notice) {
    const painter = this.#painter;
    const { view, space, inWorld, onHead, panorama } = this.#plan;
    const head = times(space, viewer.transform.matrix);
    const eyes = [...head.slice(12, 15)];
    const [own, others, beams] = [new Figures(), new Figures(), new Figures()];
    for (const hand of inputs.hands) if (hand) own.hand(hand, 7);
    for (const controller of inputs.controllers) if (controller) own.controller(controller);
    for (const person of view.people) others.person(person);
    for (const beam of view.panels.flatMap((panel) => panel.beams)) beams.beam(beam);
    const groups = { fixed: panorama ? {} : view.fixed, shapes: view.shapes, others: others.rows };
    const solids = Object.entries(groups).flatMap(([name, rows]) => this.#batches(name, rows));
    const [hands, pointers] = [this.#batches("own", own.rows), this.#batches("beams", beams.rows)];
    const labels = view.labels.map(([text, position, line, colour]) => ({
      ...this.#text(text, line, colour, { width: 32, hasBoard: true }),
      matrix: facing(position, eyes),
    }));
    const flats = farthestFirst([...inWorld, ...labels], eyes);
    const panels = view.panels.map(({ pose, size, widgets }) => ({
      ...this.#paint([size, widgets], () => paintPanel({ size, widgets })),
      matrix: matrixOf(pose),
    }));
    if (notice) onHead.push({ ...this.#text(notice, ...NOTICE_LOOK), matrix: NOTICE_PLACE });
    const surround = this.#surround(view.environment, panorama);
    const sun = view.environment.sun ?? [0, 0, 0];

    for (const eye of viewer.views) {
      painter.beginEye(layer, eye, times(space, eye.transform.matrix));
      painter.solids(solids, IDENTITY, sun);
      painter.solids(hands, space, sun);
      painter.surround(surround);
      for (const flat of flats) painter.flat(flat);
      // No wall may hide a question, but the hand that answers it does.
      if (panels.length) {
        painter.clearDepth();
        for (const panel of panels) painter.flat(panel, true);
        painter.solids(pointers, IDENTITY, sun);
        painter.solids(hands, space, sun);
      }
      for (const flat of onHead) {
        painter.clearDepth();
        painter.flat({ ...flat, matrix: times(head, flat.matrix) });
      }
    }
  }

  #surround({ sky, panorama: file, floor }, panorama) {
    const plain = Array.isArray(sky) ? [...sky, 1] : sky === "passthrough" ? CLEAR : null;
    return {
      ...(plain ? { horizon: plain, zenith: plain } : DAY),
      texture: panorama?.texture ?? (file ? this.#assets.image(file) : null),
      panorama_from_world: inverse(panorama?.matrix ?? IDENTITY),
      ground: floor && !panorama ? [...(FLOORS[floor] ?? floor), 1] : CLEAR,
      grid: [floor === "grid" ? 0.25 : 0],
    };
  }

  // Upload the rows that have changed, and pair each lot with its mesh.
  #batches(layer, groups) {
    return Object.entries(groups).flatMap(([name, numbers]) => {
      const mesh = this.#meshes.get(name) ?? this.#assets.model(name);
      if (!mesh || !numbers.length) return [];
      let rows = this.#rows.get(layer + name);
      if (rows?.numbers !== numbers) {
        rows = { numbers, buffer: this.#painter.buffer(numbers, rows?.buffer), count: numbers.length };
        this.#rows.set(layer + name, rows);
      }
      return [[mesh, rows]];
    });
  }

  #text(...details) {
    return this.#paint(details, () => paintText(...details));
  }

  #paint(content, paint) {
    const key = JSON.stringify(content);
    let painted = this.#painted.get(key) ?? this.#paintedBefore.get(key);
    if (!painted) {
      const { canvas, size } = paint();
      painted = { texture: this.#painter.texture(canvas), size };
    }
    this.#painted.set(key, painted);
    return painted;
  }

  #forgetUnused() {
    for (const [key, painted] of this.#paintedBefore) if (!this.#painted.has(key)) this.#painter.release(painted);
    [this.#paintedBefore, this.#painted] = [this.#painted, new Map()];
  }
}

// Of those in one plane, the latest stays last.
function farthestFirst(flats, eyes) {
  const distance = ({ matrix }) => {
    const [x, y, z] = minus(eyes, matrix.slice(12));
    return Math.round(1000 * Math.abs(x * matrix[8] + y * matrix[9] + z * matrix[10]));
  };
  return flats.sort((a, b) => distance(b) - distance(a));
}
