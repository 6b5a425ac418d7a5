// The page: its button, the immersive session and its frames, and what it says when data is missing.

import { Link, stampOf } from "./link.js";
import { Renderer } from "./renderer.js";
import { packSample, readInputs, rowOf, vibrate } from "./tracking.js";

const WORDS = {
  insecure: "This page has no secure context, so it gets no headset. Open the address that xrapp printed.",
  unsupported: "This browser has no headset. Open the page in the headset's own browser.",
  not_entered: "Connected, but not entered yet.",
  denied: "The browser gave no permission to enter. Allow it in this site's settings, and try again.",
  entered: "Streaming.",
  hands_denied: "There is no permission for hand tracking. Allow it in this site's settings, and enter again.",
  no_hands: "No hands are tracked. Hold them in view, and turn on hand tracking in the headset's settings.",
  menu: "The headset shows its own menu.",
  asleep: "The headset is asleep, or shows something else.",
  connecting: "Connecting…",
  lost: "No connection to xrapp. Is it running? Trying again…",
  malformed: "xrapp did not understand this page. Trying again…",
  no_code: "Type the pairing code: the six digits at the end of the address that xrapp printed.",
  wrong_code: "That pairing code is wrong. Type the six digits at the end of the address that xrapp printed.",
  locked: "Too many wrong pairing codes were tried. Wait a minute, or start xrapp anew.",
  second_browser: "Another browser is streaming to xrapp. Leave VR there first.",
  replaced: "Another browser has opened this page. Enter here to take over.",
  outdated: "This page is from another version of xrapp. Load it again.",
  no_webgl: "This browser has no WebGL 2, so it can show nothing.",
};
const NEEDS_CODE = ["no_code", "wrong_code", "locked"];
// A short trouble is not worth disturbing a participant for.
const NOTICE_AFTER_MS = 2000;
const SLEEP_MS = 3000;
const LONGEST_LEAD_MS = 250;

const element = (id) => document.getElementById(id);
const options = { xrCompatible: true, antialias: false };
const gl = document.createElement("canvas").getContext("webgl2", options);
const renderer = gl && new Renderer(gl);
const link = new Link(describe, hear, showStatus);
// Why there is no session, and the kind of session to ask for.
let outside = "not_entered";
let mode = null;
let session = null;
let frames = 0;
let lastFrame = 0;
let lastWell = 0;
let hasSeenHands = false;
let recentres = 0;
let recentre = null;
// The first frame since the space last moved. No older view fits it.
let firstInSpace = 0;

function status() {
  if (!session) return outside;
  if (session.visibilityState === "hidden") return "asleep";
  if (session.visibilityState === "visible-blurred") return "menu";
  const hasHands = session.enabledFeatures?.includes("hand-tracking") ?? true;
  return hasHands || [...session.inputSources].some((source) => source.gripSpace) ? "entered" : "hands_denied";
}

function describe() {
  return { status: status(), browser: navigator.userAgent, refresh_rate: session?.frameRate ?? null };
}

function hear(message) {
  if (message.type === "welcome") renderer?.awaitView();
  if (message.type === "preload") renderer?.preload(message.images);
  if (message.type === "view") {
    renderer.update(message);
    for (const pulse of session ? message.pulses : []) vibrate(session, pulse);
  }
}

function showStatus() {
  const needsCode = NEEDS_CODE.includes(link.state);
  const cause = link.state === "open" || status() === "insecure" ? status() : link.state;
  element("status").textContent = WORDS[gl ? cause : "no_webgl"];
  element("pairing").hidden = !needsCode;
  element("enter").disabled = !mode || !gl || needsCode || session !== null;
  // The code can be typed only outside.
  if (needsCode || link.state === "outdated") session?.end();
}

function report() {
  link.sendStatus();
  showStatus();
}

async function enter() {
  link.connect();
  element("enter").disabled = true;
  let started = null;
  try {
    const features = { requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"] };
    started = await navigator.xr.requestSession(mode, features);
    started.updateRenderState({ baseLayer: new XRWebGLLayer(started, gl), depthNear: 0.03, depthFar: 300 });
    begin(started, await started.requestReferenceSpace("local-floor"));
  } catch (error) {
    console.warn(error);
    started?.end();
    outside = error.name === "NotSupportedError" ? "unsupported" : "denied";
  }
  report();
}

function begin(started, space) {
  session = started;
  outside = "not_entered";
  hasSeenHands = false;
  lastWell = performance.now();
  space.addEventListener("reset", (event) => {
    // Two before one frame have no single size, which xrapp then takes from the head.
    recentre = event.transform && firstInSpace <= frames ? rowOf(event.transform) : null;
    recentres += 1;
    firstInSpace = frames + 1;
  });
  for (const name of ["visibilitychange", "inputsourceschange", "frameratechange"]) {
    session.addEventListener(name, report);
  }
  session.addEventListener("end", () => {
    session = null;
    report();
  });
  session.requestAnimationFrame(function onFrame(time, frame) {
    started.requestAnimationFrame(onFrame);
    step(time, frame, space);
  });
}

function step(time, frame, space) {
  // `Date` goes on in sleep.
  if (Date.now() - lastFrame > SLEEP_MS) link.forgetSamples();
  lastFrame = Date.now();
  const viewer = frame.getViewerPose(space);
  const inputs = readInputs(frame, space);
  const drawn = renderer.prepare(viewer, firstInSpace);
  // The poses are predictions for the display time, which not every browser gives on the page's clock.
  const shown = Math.abs(frame.predictedDisplayTime - time) < LONGEST_LEAD_MS ? frame.predictedDisplayTime : time;
  const head = viewer && rowOf(viewer.transform);
  frames += 1;
  link.sendSample(frames, packSample({ number: frames, stamp: stampOf(shown), head, inputs, recentres, recentre, drawn }));
  recentre = null;
  if (viewer) renderer.draw(frame.session.renderState.baseLayer, viewer, inputs, notice(inputs));
}

// Hands that have been seen once are only out of view.
function notice(inputs) {
  hasSeenHands ||= [...inputs.hands, ...inputs.controllers].some(Boolean);
  const noHands = status() === "hands_denied" ? "hands_denied" : "no_hands";
  const cause = link.state !== "open" ? link.state : hasSeenHands ? null : noHands;
  if (!cause) lastWell = performance.now();
  return performance.now() - lastWell > NOTICE_AFTER_MS ? WORDS[cause] : null;
}

// Passthrough is asked for wherever there is one, since a script may uncover the room at any time.
async function findMode() {
  for (const each of ["immersive-ar", "immersive-vr"]) {
    if (await navigator.xr?.isSessionSupported(each).catch(() => false)) return each;
  }
  return null;
}

element("enter").addEventListener("click", enter);
element("pairing").addEventListener("submit", (event) => {
  event.preventDefault();
  link.code = element("code").value.replace(/\D/g, "");
  link.connect();
});
// A lost context takes all its programs along, and the tab stays paired across a reload.
gl?.canvas.addEventListener("webglcontextlost", () => location.reload());
mode = isSecureContext ? await findMode() : null;
if (!mode) outside = isSecureContext ? "unsupported" : "insecure";
showStatus();
link.connect();
