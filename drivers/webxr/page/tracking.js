// Reads the head, hands and controllers of a frame, and packs them as `samples.py` describes.

const FINGER = ["metacarpal", "phalanx-proximal", "phalanx-intermediate", "phalanx-distal", "tip"];
const JOINTS = [
  "wrist",
  ...["metacarpal", "phalanx-proximal", "phalanx-distal", "tip"].map((joint) => `thumb-${joint}`),
  ...["index", "middle", "ring", "pinky"].flatMap((finger) => FINGER.map((joint) => `${finger}-finger-${joint}`)),
];
const SIDES = ["left", "right"];
const HEADER_BYTES = 24;
const BLANK = 64;
// The places of the "xr-standard" gamepad, and the bits of xrapp's `Button`.
const [TRIGGER, SQUEEZE, STICK, PRIMARY, SECONDARY, THUMB_REST] = [0, 1, 3, 4, 5, 6];
const PRESSED_BITS = [[PRIMARY, 1], [SECONDARY, 2], [STICK, 8]];
const [THUMB_RESTS, INDEX_RESTS] = [16, 32];

export function rowOf({ position: p, orientation: q }) {
  return [p.x, p.y, p.z, q.x, q.y, q.z, q.w];
}

// Each hand and controller is a list of numbers, or null.
export function readInputs(frame, space) {
  const inputs = { hands: [null, null], controllers: [null, null] };
  for (const source of frame.session.inputSources) {
    const side = SIDES.indexOf(source.handedness);
    if (side < 0) continue;
    // A hand has a gamepad too, whose trigger is its pinch.
    if (source.hand) inputs.hands[side] ??= readHand(frame, space, source.hand);
    else if (source.gripSpace) inputs.controllers[side] ??= readController(frame, space, source);
  }
  return inputs;
}

export function vibrate(session, [side, seconds, strength]) {
  for (const source of session.inputSources) {
    if (source.handedness === SIDES[side]) source.gamepad?.hapticActuators?.[0]?.pulse(strength, 1000 * seconds);
  }
}

export function packSample({ number, stamp, head, inputs, recentres, recentre, drawn }) {
  const parts = [head, ...inputs.hands, ...inputs.controllers, recentre];
  const count = parts.reduce((sum, part) => sum + (part?.length ?? 0), 0);
  const bytes = new ArrayBuffer(HEADER_BYTES + 4 * (count + drawn.lacking.length));
  const header = new DataView(bytes);
  const numbers = new Float32Array(bytes, HEADER_BYTES, count);
  let bits = drawn.isBlank ? BLANK : 0;
  let end = 0;
  parts.forEach((part, bit) => {
    if (!part) return;
    bits |= 1 << bit;
    numbers.set(part, end);
    end += part.length;
  });
  new Uint32Array(bytes, HEADER_BYTES + 4 * count).set(drawn.lacking);
  header.setUint32(0, number, true);
  header.setUint16(4, bits, true);
  header.setUint16(6, recentres, true);
  header.setFloat64(8, stamp, true);
  header.setFloat64(16, drawn.time, true);
  return bytes;
}

function readHand(frame, space, hand) {
  const numbers = [];
  for (const name of JOINTS) {
    const joint = hand.get(name);
    const pose = joint && frame.getJointPose(joint, space);
    if (!pose) return null;
    numbers.push(...rowOf(pose.transform));
  }
  return numbers;
}

function readController(frame, space, source) {
  const grip = frame.getPose(source.gripSpace, space);
  if (!grip) return null;
  const aim = frame.getPose(source.targetRaySpace, space) ?? grip;
  const { buttons = [], axes = [] } = source.gamepad ?? {};
  let bits = buttons[TRIGGER]?.touched ? INDEX_RESTS : 0;
  if ([STICK, PRIMARY, SECONDARY, THUMB_REST].some((place) => buttons[place]?.touched)) bits |= THUMB_RESTS;
  for (const [place, bit] of PRESSED_BITS) bits |= buttons[place]?.pressed ? bit : 0;
  const levels = [TRIGGER, SQUEEZE].map((place) => buttons[place]?.value ?? 0);
  return [...rowOf(grip.transform), ...rowOf(aim.transform), ...levels, bits, axes[2] ?? 0, -(axes[3] ?? 0)];
}
