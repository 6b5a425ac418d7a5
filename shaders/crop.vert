uniform vec4 part;  // The left, bottom, right and top of what is shown, in texture coordinates.

in vec2 in_corner;

out vec2 uv;

void main() {
    uv = mix(part.xy, part.zw, in_corner * 0.5 + 0.5);
    gl_Position = vec4(in_corner, 0.0, 1.0);
}
