// Meshes of unit size, and hands, controllers and people as rows of them: a pose, a size and a colour each.

import { apply, cross, matrixOf, minus, unit } from "./poses.js";

const HAND_PARENTS = [0, 0, 1, 2, 3, 0, 5, 6, 7, 8, 0, 10, 11, 12, 13, 0, 15, 16, 17, 18, 0, 20, 21, 22, 23];
const KNUCKLE_BONES = [[1, 6], [6, 11], [11, 16], [16, 21]];
// For each of the humanoid's joints: its parent, and the thickness in metres of the bone between them.
const BODY_PARENTS = [0, 0, 1, 2, 3, 4, 3, 6, 7, 8, 3, 10, 11, 12, 0, 14, 15, 16, 0, 18, 19, 20];
const ARM = [0.1, 0.1, 0.08, 0.06];
const LEG = [0.15, 0.13, 0.09, 0.08];
const BODY_WIDTHS = [0.22, 0.22, 0.22, 0.22, 0.1, 0.09, ...ARM, ...ARM, ...LEG, ...LEG];
const SKIN = [0.82, 0.8, 0.78];
const CLOTHES = [0.42, 0.52, 0.68];
const DARK = [0.15, 0.16, 0.2];
const WHITE = [1, 1, 1];
const UPRIGHT = [0, 0, 0, 1];
const SEGMENTS = 20;

// A mesh is a position and a normal for each corner of each triangle.
export function faceted(corners) {
  const mesh = new Float32Array(2 * corners.length);
  for (let i = 0; i < corners.length; i += 9) {
    const [a, b, c] = [0, 3, 6].map((k) => corners.slice(i + k, i + k + 3));
    const normal = unit(cross(minus(b, a), minus(c, a)));
    mesh.set([...a, ...normal, ...b, ...normal, ...c, ...normal], 2 * i);
  }
  return mesh;
}

// Turn a profile of [radius, y, normal's radius, normal's y] about Y.
function lathe(profile, segments = SEGMENTS) {
  const corner = (ring, step) => {
    const [radius, y, out, up] = profile[ring];
    const [x, z] = [Math.sin, Math.cos].map((wave) => wave((2 * Math.PI * step) / segments));
    return [radius * x, y, radius * z, out * x, up, out * z];
  };
  const mesh = [];
  for (let ring = 0; ring + 1 < profile.length; ring++) {
    for (let step = 0; step < segments; step++) {
      for (const [r, s] of [[0, 0], [0, 1], [1, 1], [0, 0], [1, 1], [1, 0]]) mesh.push(...corner(ring + r, step + s));
    }
  }
  return new Float32Array(mesh);
}

function sphere(segments) {
  const rings = Array.from({ length: segments / 2 + 1 }, (_, ring) => (2 * Math.PI * ring) / segments);
  return lathe(rings.map((a) => [Math.sin(a) / 2, -Math.cos(a) / 2, Math.sin(a), -Math.cos(a)]), segments);
}

function box() {
  const corners = [];
  for (const axis of [0, 1, 2]) {
    for (const side of [-0.5, 0.5]) {
      for (const [u, v] of [[-1, -1], [1, -1], [1, 1], [-1, -1], [1, 1], [-1, 1]]) {
        const point = [side, u * side, v / 2];
        corners.push(...[0, 1, 2].map((k) => point[(k + 3 - axis) % 3]));
      }
    }
  }
  return faceted(corners);
}

const SIDE = [[0.5, -0.5, 1, 0], [0.5, 0.5, 1, 0]];
export const MESHES = {
  box: box(),
  sphere: sphere(SEGMENTS),
  cylinder: lathe([[0, -0.5, 0, -1], [0.5, -0.5, 0, -1], ...SIDE, [0.5, 0.5, 0, 1], [0, 0.5, 0, 1]]),
  // There are hundreds of these two, so they are coarser.
  joint: sphere(10),
  bone: lathe(SIDE, 10),
};

export class Figures {
  rows = { box: [], joint: [], bone: [] };

  // A hand's joints are `stride` numbers apart, and each begins with its position.
  hand(numbers, stride) {
    const at = (joint) => numbers.slice(stride * joint, stride * joint + 3);
    HAND_PARENTS.forEach((parent, joint) => this.limb(at(parent), at(joint), parent ? 0.016 : 0.022, SKIN));
    for (const [a, b] of KNUCKLE_BONES) this.limb(at(a), at(b), 0.018, SKIN);
  }

  controller(numbers) {
    const grip = matrixOf(numbers);
    this.limb(apply(grip, [0, 0, 0.05]), apply(grip, [0, 0, -0.05]), 0.035, SKIN);
  }

  person({ head, body, hands }) {
    const at = (joint) => body.slice(3 * joint, 3 * joint + 3);
    if (body) BODY_PARENTS.forEach((parent, joint) => this.limb(at(parent), at(joint), BODY_WIDTHS[joint], CLOTHES));
    if (head) {
      const [eyes, rotation] = [matrixOf(head), head.slice(3)];
      this.rows.joint.push(...apply(eyes, [0, 0, 0.08]), ...rotation, 0.17, 0.23, 0.2, ...SKIN);
      this.rows.box.push(...apply(eyes, [0, 0, 0]), ...rotation, 0.13, 0.04, 0.05, ...DARK);
    }
    for (const hand of hands) this.hand(hand, 3);
  }

  beam([start, end]) {
    this.limb(start, end, 0.002, WHITE);
    this.limb(end, end, 0.009, WHITE);
  }

  // A rod with a ball at its end.
  limb(start, end, width, colour) {
    this.rows.joint.push(...end, ...UPRIGHT, width, width, width, ...colour);
    const [x, y, z] = minus(end, start);
    const length = Math.hypot(x, y, z);
    if (!(length > 1e-4)) return;
    // A rod is the same either way up, so it never has to turn by more than a right angle.
    const rotation = unit(y < 0 ? [-z, 0, x, length - y] : [z, 0, -x, length + y]);
    const middle = [start[0] + x / 2, start[1] + y / 2, start[2] + z / 2];
    this.rows.bone.push(...middle, ...rotation, width, length, width, ...colour);
  }
}
