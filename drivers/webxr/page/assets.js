// Images and models from xrapp, on the GPU. Nothing waits for one: it is drawn once it has come.

import { faceted } from "./figures.js";

// Past this many bytes, those that have been unused the longest are fetched again when they are needed.
const MOST_BYTES = 768 * 2 ** 20;
const RETRY_MS = 1000;

export class Assets {
  #painter;
  #loaded = new Map();

  constructor(painter) {
    this.#painter = painter;
  }

  image(address) {
    return this.#get(address, async (response) => {
      const options = { colorSpaceConversion: "none", premultiplyAlpha: "premultiply" };
      const bitmap = await createImageBitmap(await response.blob(), options);
      const image = { texture: this.#painter.texture(bitmap), bytes: (16 / 3) * bitmap.width * bitmap.height };
      bitmap.close();
      return image;
    }).texture;
  }

  model(address) {
    const model = this.#get(address, async (response) => {
      const mesh = faceted(new Float32Array(await response.arrayBuffer()));
      return { ...this.#painter.mesh(mesh), bytes: mesh.byteLength };
    });
    return model.count ? model : null;
  }

  #get(address, read) {
    const asset = this.#loaded.get(address) ?? {};
    if (!this.#loaded.delete(address)) this.#fetch(address, read, asset);
    this.#loaded.set(address, asset);
    return asset;
  }

  async #fetch(address, read, asset) {
    try {
      const response = await fetch(address);
      if (response.ok) Object.assign(asset, await read(response));
    } catch {
      // The connection was cut.
      setTimeout(() => this.#fetch(address, read, asset), RETRY_MS);
    }
    let total = [...this.#loaded.values()].reduce((sum, each) => sum + (each.bytes ?? 0), 0);
    for (const [old, each] of this.#loaded) {
      if (total <= MOST_BYTES) break;
      if (!each.bytes) continue;
      total -= each.bytes;
      this.#painter.release(each);
      this.#loaded.delete(old);
    }
  }
}
