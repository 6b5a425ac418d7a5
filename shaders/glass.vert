// A mirror's face, or the whole picture, at its own depth or at a given one.
#include "frame.glsl"

uniform mat4 world_from_face;
uniform vec3 mode;  // Whether to cover the whole picture, whether to take the given depth, and that depth.

in vec2 in_corner;

void main() {
    vec4 corner = vec4(in_corner, 0.0, 1.0);
    gl_Position = mode.x > 0.0 ? corner : clip_from_world * (world_from_face * corner);
    if (mode.y > 0.0) gl_Position.z = mode.z * gl_Position.w;
}
