// Run in the page: a participant of the reaching example, who moves the emulator's right hand by what is shown.
(async () => {
  const { device, sockets } = window;
  const { apply, matrixOf, minus } = await import("/poses.js");
  const session = device.activeSession;
  const space = await session.requestReferenceSpace("local-floor");
  const view = {};
  let hasSeenCue = false;
  let last = performance.now();
  device.primaryInputMode = "hand";
  // A new socket is sent the whole view.
  sockets.at(-1).close();
  const listen = (event) => Object.assign(view, JSON.parse(event.data));

  function goal(time) {
    const [panel] = view.panels ?? [];
    const button = panel?.widgets.find((widget) => widget.kind === "button");
    if (button) return apply(matrixOf(panel.pose), [...button.centre, time % 2000 < 1000 ? 0.05 : -0.005]);
    const spheres = view.shapes?.sphere ?? [];
    const [start, target] = [0, 13].map((row) => spheres.slice(row, row + 3));
    hasSeenCue = target.length > 0 && (hasSeenCue || view.stimuli.length > 0);
    return hasSeenCue ? target : start;
  }

  session.requestAnimationFrame(function move(time, frame) {
    session.requestAnimationFrame(move);
    sockets.at(-1).addEventListener("message", listen);
    const hand = [...session.inputSources].find((each) => each.handedness === "right")?.hand;
    const wanted = goal(time);
    if (hand && wanted.length) {
      const { x, y, z } = frame.getJointPose(hand.get("index-finger-tip"), space).transform.position;
      const way = minus(wanted, [x, y, z]);
      // It moves at 1 m/s, but never leaps to the target in one slow frame.
      const share = Math.min(1, Math.min((time - last) / 1000, 0.05) / Math.hypot(...way));
      const place = device.hands.right.position;
      place.set(place.x + share * way[0], place.y + share * way[1], place.z + share * way[2]);
    }
    last = time;
  });
})();
