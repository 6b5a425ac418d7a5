#include "frame.glsl"

in vec2 in_corner;

out vec3 direction;

void main() {
    vec2 slope = mix(tangents.xz, tangents.yw, in_corner * 0.5 + 0.5);
    direction = mat3(world_from_eye) * vec3(slope, -1.0);
    gl_Position = vec4(in_corner, 1.0, 1.0);
}
