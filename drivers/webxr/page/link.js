// The socket to xrapp, which connects again by itself. `link.py` describes the conversation.

const PROTOCOL = 1;
const REFUSED = 4000;
const RETRY_MS = 250;
const SLOWEST_RETRY_MS = 2000;
const PATIENCE_MS = 4000;
// Ten seconds at the highest rate are kept, to be sent again after a cut.
const KEPT_SAMPLES = 1200;
// A link that is this many bytes behind loses samples, since its delay would otherwise grow without end.
const MOST_WAITING = 128 * 1024;

// Seconds on the headset's own clock, which goes on across a reload.
export function stampOf(milliseconds) {
  return (performance.timeOrigin + milliseconds) / 1000;
}

export class Link {
  // It is "connecting", "open", "lost", or the cause of a refusal.
  state = "connecting";
  code = location.pathname.replaceAll("/", "");
  #id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  #socket = null;
  #heard = 0;
  #retryMs = RETRY_MS;
  #timer = 0;
  #kept = [];
  #allowance = MOST_WAITING;
  #describe;
  #onMessage;
  #onChange;

  constructor(describe, onMessage, onChange) {
    this.#describe = describe;
    this.#onMessage = onMessage;
    this.#onChange = onChange;
    // After sleep or a change of network, a socket can be dead and never say so.
    setInterval(() => {
      if (this.#socket && performance.now() - this.#heard > PATIENCE_MS) this.#end("lost");
    }, 500);
  }

  connect() {
    if (this.#socket) return;
    clearTimeout(this.#timer);
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket`);
    this.#socket = socket;
    this.#heard = performance.now();
    socket.onopen = () => {
      const token = sessionStorage.getItem("token") ?? "";
      this.#say({ type: "hello", protocol: PROTOCOL, page: this.#id, code: this.code, token, ...this.#describe() });
    };
    socket.onmessage = (event) => this.#hear(JSON.parse(event.data));
    socket.onclose = (event) => this.#end(event.code === REFUSED ? event.reason : "lost");
  }

  sendStatus() {
    if (this.state === "open") this.#say({ type: "status", ...this.#describe() });
  }

  sendSample(number, bytes) {
    this.#kept.push({ number, bytes });
    if (this.#kept.length > KEPT_SAMPLES) this.#kept.shift();
    if (this.state !== "open" || this.#socket.readyState !== WebSocket.OPEN) return;
    const waiting = this.#socket.bufferedAmount;
    this.#allowance = Math.min(this.#allowance, waiting + MOST_WAITING);
    if (waiting < this.#allowance) this.#socket.send(bytes);
  }

  // The clock may stand still in sleep, so that older samples could no longer be placed in time.
  forgetSamples() {
    this.#kept = [];
  }

  #hear(message) {
    this.#heard = performance.now();
    if (message.type === "ping") {
      this.#say({ type: "pong", sent: message.sent, time: stampOf(this.#heard) });
      return;
    }
    if (message.type === "welcome") {
      sessionStorage.setItem("token", message.token);
      for (const { number, bytes } of message.confirmed === null ? [] : this.#kept) {
        if (number > message.confirmed) this.#socket.send(bytes);
      }
      this.#allowance = this.#socket.bufferedAmount + MOST_WAITING;
      this.#retryMs = RETRY_MS;
      this.state = "open";
      this.sendStatus();
      this.#onChange();
    }
    this.#onMessage(message);
  }

  #say(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  // A refused page waits for its user: it must neither use up the tries nor take another's place.
  #end(state) {
    const socket = this.#socket;
    socket.onopen = socket.onmessage = socket.onclose = this.#socket = null;
    socket.close();
    this.state = state;
    if (state === "lost" || state === "malformed") {
      this.#timer = setTimeout(() => this.connect(), this.#retryMs);
      this.#retryMs = Math.min(1.5 * this.#retryMs, SLOWEST_RETRY_MS);
    }
    this.#onChange();
  }
}
