// Text and panels, painted on a 2D canvas. Each function returns the canvas, and its size in metres.

const BOARD = "#1c1f26";
const INK = "#f5f5f7";
const DIM = "#bdc2cc";
const ACCENT = "#2173e6";
const BUTTONS = { plain: "#404554", pointed: "#61697d", chosen: ACCENT, disabled: "#262933" };
const DISABLED_INK = "#666b78";
const LINE_PIXELS = 64;
const PANEL_PIXELS_A_METRE = 1600;
const LONGEST_SIDE = 2048;
// The font's size, as a share of a line's height.
const LETTER = 0.8;

const canvas = document.createElement("canvas");
const pen = canvas.getContext("2d");
const words = new Intl.Segmenter(undefined, { granularity: "word" });

// `line` is a line's height in metres, and `width` the longest line in such heights.
export function paintText(text, line, colour, { width = 24, hasBoard = false } = {}) {
  const { lines, height } = fit(text, LINE_PIXELS, width * LINE_PIXELS, 40 * LINE_PIXELS);
  const margin = hasBoard ? height / 2 : 4;
  const wide = Math.max(...lines.map((each) => pen.measureText(each).width)) + margin;
  const high = lines.length * height + margin;
  start(wide, high);
  if (hasBoard) plate(0, 0, wide, high, BOARD, height / 3);
  write(lines, height, 0, (-lines.length * height) / 2, "center", `rgb(${colour.map((level) => 255 * level).join(" ")})`);
  return { canvas, size: [wide, high].map((side) => (side * line) / LINE_PIXELS) };
}

export function paintPanel({ size, widgets }) {
  const m = PANEL_PIXELS_A_METRE;
  start(size[0] * m, size[1] * m);
  plate(0, 0, size[0] * m, size[1] * m, BOARD, 0.016 * m);
  for (const { kind, centre, size: box, text, line, look, share } of widgets) {
    const [x, y, wide, high] = [centre[0] * m, -centre[1] * m, box[0] * m, box[1] * m];
    if (kind === "slider") {
      plate(x, y, wide, 0.008 * m, look === "pointed" ? DIM : BUTTONS.pointed);
      for (const end of [-1, 1]) plate(x + (end * wide) / 2, y, 0.004 * m, 0.028 * m, DIM);
      if (share >= 0) plate(x + (share - 0.5) * wide, y, 0.014 * m, 0.044 * m, ACCENT);
    } else if (kind === "button") {
      plate(x, y, wide, high, BUTTONS[look]);
      if (share > 0) plate(x - ((1 - share) * wide) / 2, y, share * wide, high, ACCENT);
    }
    if (!text || !(line > 0)) continue;
    const { lines, height } = fit(text, line * m, wide - (kind === "button" ? 0.006 * m : 0), high);
    const top = y - (kind === "page" || kind === "note" ? high : lines.length * height) / 2;
    const ink = look === "disabled" ? DISABLED_INK : kind === "note" ? DIM : INK;
    write(lines, height, kind === "page" ? x - wide / 2 : x, top, kind === "page" ? "left" : "center", ink);
  }
  return { canvas, size };
}

// Clear the canvas, and put the origin in its middle.
function start(width, height) {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  [canvas.width, canvas.height] = [width, height].map((side) => Math.ceil(side * scale));
  pen.setTransform(scale, 0, 0, scale, canvas.width / 2, canvas.height / 2);
}

function plate(x, y, width, height, colour, radius = 0.008 * PANEL_PIXELS_A_METRE) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, radius);
  pen.fill();
}

function setLine(height) {
  pen.font = `${LETTER * height}px sans-serif`;
}

function write(lines, height, x, top, align, colour) {
  setLine(height);
  Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  lines.forEach((line, row) => pen.fillText(line, x, top + (row + 0.5) * height));
}

// Wrap the text, and make it smaller until it fits its box.
function fit(text, line, width, boxHeight) {
  for (let height = line; ; height *= 0.92) {
    setLine(height);
    const lines = text.split("\n").flatMap((paragraph) => wrap(paragraph, width));
    const fits = lines.length * height <= boxHeight + 1 && lines.every((each) => pen.measureText(each).width <= width);
    if (fits || height < 4) return { lines, height };
  }
}

// The segmenter also finds the words of scripts that have no spaces. Punctuation stays with its word.
function wrap(paragraph, width) {
  const pieces = [];
  for (const { segment, isWordLike } of words.segment(paragraph)) {
    const last = pieces.at(-1);
    const mayBreak = /\s$/.test(last) ? /\S/.test(segment) : isWordLike && /\p{L}/u.test(last);
    if (last === undefined || mayBreak) pieces.push(segment);
    else pieces[pieces.length - 1] += segment;
  }
  const lines = [""];
  for (const piece of pieces) {
    if (lines.at(-1) && pen.measureText((lines.at(-1) + piece).trimEnd()).width > width) lines.push(piece);
    else lines[lines.length - 1] += piece;
  }
  return lines.map((line) => line.trimEnd());
}
