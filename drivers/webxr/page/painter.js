// All of WebGL: three programs, for solids, flat pictures and the surroundings. Colours are sRGB throughout.

import { inverse, times } from "./poses.js";

const SOLID = [
  `uniform mat4 clip_from_world, world_from_rows;
  layout(location = 0) in vec3 corner;
  layout(location = 1) in vec3 normal;
  layout(location = 2) in vec3 position;
  layout(location = 3) in vec4 rotation;
  layout(location = 4) in vec3 size;
  layout(location = 5) in vec3 colour;
  uniform vec3 sun;
  out vec3 lit;
  vec3 turned(vec3 v) { return v + 2.0 * cross(rotation.xyz, cross(rotation.xyz, v) + rotation.w * v); }
  void main() {
    vec3 facing = normalize(mat3(world_from_rows) * turned(normal / size));
    float light = 0.42 + 0.16 * facing.y + 0.06 * facing.x + 0.45 * max(-dot(facing, sun), 0.0);
    lit = colour * pow(light, 1.0 / 2.2);
    gl_Position = clip_from_world * world_from_rows * vec4(position + turned(corner * size), 1.0);
  }`,
  `in vec3 lit;
  out vec4 pixel;
  void main() { pixel = vec4(lit, 1.0); }`,
];
const FLAT = [
  `uniform mat4 clip_from_flat;
  uniform vec2 size;
  out vec2 uv;
  void main() {
    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    // It is lifted by a millimetre, so that one on a wall does not flicker.
    gl_Position = clip_from_flat * vec4((uv - 0.5) * vec2(size.x, -size.y), 0.001, 1.0);
  }`,
  `uniform sampler2D picture;
  in vec2 uv;
  out vec4 pixel;
  void main() {
    pixel = texture(picture, uv);
    if (pixel.a < 0.004) discard;
  }`,
];
const SURROUND = [
  `uniform mat4 projection, world_from_eye;
  out vec3 ray;
  void main() {
    vec2 at = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    ray = mat3(world_from_eye) * vec3((at + projection[2].xy) / vec2(projection[0].x, projection[1].y), -1.0);
    gl_Position = vec4(at, 1.0, 1.0);
  }`,
  `uniform mat4 world_from_eye, panorama_from_world;
  uniform vec4 horizon, zenith, ground;
  uniform float grid, has_panorama;
  uniform sampler2D picture;
  in vec3 ray;
  out vec4 pixel;
  void main() {
    vec3 way = normalize(ray), eye = world_from_eye[3].xyz;
    pixel = mix(horizon, zenith, sqrt(max(way.y, 0.0)));
    if (has_panorama > 0.0) {
      vec3 seen = mat3(panorama_from_world) * way;
      vec2 uv = vec2(0.5 + atan(seen.x, -seen.z) / 6.2831853, acos(clamp(seen.y, -1.0, 1.0)) / 3.1415927);
      pixel = vec4(textureLod(picture, uv, 0.0).rgb, 1.0);
    }
    float far = eye.y / max(-way.y, 1e-5);
    vec2 spot = eye.xz + way.xz * far, blur = fwidth(spot);
    vec2 line = clamp(1.0 + (0.005 - abs(fract(spot + 0.5) - 0.5)) / blur, 0.0, 1.0) / (1.0 + 25.0 * blur);
    vec4 floor_colour = vec4(ground.rgb * (1.0 - grid * max(line.x, line.y)), 1.0);
    if (way.y < 0.0 && eye.y > 0.0) pixel = mix(pixel, floor_colour, ground.a * (1.0 - smoothstep(20.0, 90.0, far)));
  }`,
];
const ROW = [3, 4, 3, 3];
const ROW_LENGTH = 13;

export class Painter {
  #gl;
  #solid;
  #flat;
  #surround;
  #clipFromWorld;
  #eye;
  #blank;

  constructor(gl) {
    this.#gl = gl;
    [this.#solid, this.#flat, this.#surround] = [SOLID, FLAT, SURROUND].map((sources) => this.#program(sources));
    this.#blank = this.texture(new ImageData(1, 1));
  }

  buffer(numbers, buffer = this.#gl.createBuffer()) {
    const gl = this.#gl;
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(numbers), gl.DYNAMIC_DRAW);
    return buffer;
  }

  mesh(numbers) {
    return { buffer: this.buffer(numbers), count: numbers.length / 6 };
  }

  texture(source) {
    const gl = this.#gl;
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, source);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, axis, gl.CLAMP_TO_EDGE);
    return texture;
  }

  release({ texture = null, buffer = null }) {
    this.#gl.deleteTexture(texture);
    this.#gl.deleteBuffer(buffer);
  }

  // Clear one eye's part of the layer, and draw into it from now on.
  beginEye(layer, view, worldFromEye) {
    const gl = this.#gl;
    const { x, y, width, height } = layer.getViewport(view);
    gl.bindFramebuffer(gl.FRAMEBUFFER, layer.framebuffer);
    gl.viewport(x, y, width, height);
    gl.scissor(x, y, width, height);
    for (const feature of [gl.SCISSOR_TEST, gl.DEPTH_TEST, gl.BLEND]) gl.enable(feature);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.depthFunc(gl.LEQUAL);
    gl.clearColor(0, 0, 0, 0);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.#eye = { projection: view.projectionMatrix, world_from_eye: worldFromEye };
    this.#clipFromWorld = times(view.projectionMatrix, inverse(worldFromEye));
  }

  // What follows is drawn over all so far.
  clearDepth() {
    this.#gl.clear(this.#gl.DEPTH_BUFFER_BIT);
  }

  // `batches` are pairs of a mesh and its rows: a buffer, and the count of numbers in it.
  solids(batches, worldFromRows, sun) {
    const gl = this.#gl;
    this.#use(this.#solid, { clip_from_world: this.#clipFromWorld, world_from_rows: worldFromRows, sun });
    for (const [mesh, rows] of batches) {
      this.#point(mesh.buffer, 0, [3, 3], 0);
      this.#point(rows.buffer, 2, ROW, 1);
      gl.drawArraysInstanced(gl.TRIANGLES, 0, mesh.count, rows.count / ROW_LENGTH);
    }
  }

  flat({ texture, matrix, size }, isSolid = false) {
    this.#use(this.#flat, { clip_from_flat: times(this.#clipFromWorld, matrix), size });
    // Unless it is solid it leaves the depth alone, so that the later of two in one plane covers the other cleanly.
    this.#gl.depthMask(isSolid);
    this.#quad(texture);
    this.#gl.depthMask(true);
  }

  surround({ texture, ...uniforms }) {
    this.#use(this.#surround, { ...this.#eye, ...uniforms, has_panorama: [texture ? 1 : 0] });
    this.#quad(texture ?? this.#blank);
  }

  #quad(texture) {
    this.#gl.bindTexture(this.#gl.TEXTURE_2D, texture);
    this.#gl.drawArrays(this.#gl.TRIANGLE_STRIP, 0, 4);
  }

  #point(buffer, first, sizes, divisor) {
    const gl = this.#gl;
    const stride = 4 * sizes.reduce((a, b) => a + b);
    let offset = 0;
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    sizes.forEach((size, index) => {
      gl.enableVertexAttribArray(first + index);
      gl.vertexAttribPointer(first + index, size, gl.FLOAT, false, stride, offset);
      gl.vertexAttribDivisor(first + index, divisor);
      offset += 4 * size;
    });
  }

  #use({ program, array, places }, uniforms) {
    const gl = this.#gl;
    gl.useProgram(program);
    gl.bindVertexArray(array);
    for (const [name, values] of Object.entries(uniforms)) {
      const place = (places[name] ??= gl.getUniformLocation(program, name));
      if (values.length === 16) gl.uniformMatrix4fv(place, false, values);
      else gl[`uniform${values.length}fv`](place, values);
    }
  }

  #program(sources) {
    const gl = this.#gl;
    const program = gl.createProgram();
    const shaders = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((kind, index) => {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[index]}`);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return shader;
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error([gl.getProgramInfoLog(program), ...shaders.map((each) => gl.getShaderInfoLog(each))].join("\n"));
    }
    return { program, array: gl.createVertexArray(), places: {} };
  }
}
