#include "frame.glsl"

in vec2 in_corner;

out vec3 position;

// It follows the eye, and lies a millimetre low so that a rug at y = 0 does not flicker.
void main() {
    position = vec3(eye_position().x + in_corner.x, -0.001, eye_position().z + in_corner.y);
    gl_ClipDistance[0] = dot(mirror, vec4(position, 1.0));
    gl_Position = clip_from_world * vec4(position, 1.0);
}
