// A pose is [x, y, z, qx, qy, qz, qw]. A matrix has 16 numbers, column by column.

export const UNMOVED = [0, 0, 0, 0, 0, 0, 1];

export const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

export function unit(vector) {
  const length = Math.hypot(...vector) || 1;
  return vector.map((each) => each / length);
}

export function matrixOf([px, py, pz, x, y, z, w]) {
  return [
    1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w), 0,
    2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w), 0,
    2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y), 0,
    px, py, pz, 1,
  ];
}

export function times(a, b) {
  const product = new Float32Array(16);
  for (let i = 0; i < 16; i++) {
    for (let k = 0; k < 4; k++) product[i] += a[4 * k + (i % 4)] * b[i - (i % 4) + k];
  }
  return product;
}

export function apply(m, [x, y, z]) {
  return [0, 1, 2].map((i) => m[i] * x + m[4 + i] * y + m[8 + i] * z + m[12 + i]);
}

// The matrix must be rigid.
export function inverse(m) {
  const turn = [m[0], m[4], m[8], 0, m[1], m[5], m[9], 0, m[2], m[6], m[10], 0, 0, 0, 0, 1];
  turn.splice(12, 3, ...apply(turn, [-m[12], -m[13], -m[14]]));
  return turn;
}

// Return the matrix of something upright at `position` whose +Z looks at `eyes`.
export function facing(position, eyes) {
  const back = unit(minus(eyes, position));
  const right = unit(cross([0, 1, 1e-4], back));
  return [...right, 0, ...cross(back, right), 0, ...back, 0, ...position, 1];
}
