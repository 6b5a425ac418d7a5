// Chromium with Meta's emulator as a headset. It takes one JSON command a line, and answers each with one.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const emulator = join(dirname(createRequire(import.meta.url).resolve("iwer")), "../build/iwer.min.js");
const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking", "--no-proxy-server"],
});
const seen = { requests: [], errors: [] };
let page = null;

function install() {
  window.device = new window.IWER.XRDevice(window.IWER.metaQuest3, { stereoEnabled: true });
  window.device.installRuntime({ forceInstall: true });
  window.sockets = [];
  window.WebSocket = class extends WebSocket {
    constructor(address) {
      super(address);
      window.sockets.push(this);
    }
  };
}

// The player would follow the wall clock and blend frames, so it is stepped instead.
async function play({ capture, cutAt }) {
  const space = await window.device.activeSession.requestReferenceSpace("local-floor");
  const player = window.device.createActionPlayer(space, capture);
  let played = 0;
  player.playFrame = () => {
    player.stepFrames(1);
    if (++played === cutAt) window.sockets.at(-1).close();
  };
  player.play();
  while (player.playing) await new Promise((resolve) => setTimeout(resolve, 50));
}

async function waitFrames(count) {
  for (let frame = 0; frame < count; frame++) await new Promise(requestAnimationFrame);
}

const commands = {
  async open(url, hasHeadset = true) {
    await page?.context().close();
    const context = await browser.newContext({ viewport: { width: 64, height: 32 }, ignoreHTTPSErrors: true });
    if (hasHeadset) await context.addInitScript(`${readFileSync(emulator, "utf8")};(${install})()`);
    page = await context.newPage();
    page.setDefaultTimeout(90_000);
    page.on("request", (request) => seen.requests.push(request.url()));
    page.on("websocket", (socket) => seen.requests.push(socket.url()));
    page.on("pageerror", (error) => seen.errors.push(error.stack));
    page.on("console", (line) => /Content Security|WebGL:|GL_INVALID/.test(line.text()) && seen.errors.push(line.text()));
    await page.goto(url);
  },
  resize: (width, height) => page.setViewportSize({ width, height }),
  click: (selector) => page.click(selector),
  fill: (selector, text) => page.fill(selector, text),
  says: async (text) => page.locator("#status", { hasText: text }).waitFor({ state: "attached" }),
  evaluate: (code) => page.evaluate(code),
  frames: (count) => page.evaluate(waitFrames, count),
  play: (path, cutAt) => page.evaluate(play, { capture: JSON.parse(readFileSync(path, "utf8")), cutAt }),
  screenshot: async (path) => void (await page.screenshot({ path })),
  seen: () => seen,
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...given] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: (await commands[name](...given)) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ error: `${error.stack}\n${seen.errors.join("\n")}` }));
  }
}
await browser.close();
