#include "frame.glsl"
#include "skinning.glsl"

in vec2 in_uv;

out vec2 uv;

void main() {
    vec3 position, normal;
    skin(position, normal);
    uv = in_uv;
    gl_Position = vec4((shadow_from_world * vec4(position, 1.0)).xyz * 2.0 - 1.0, 1.0);
    if (slot_row(0, 0).a < 0.5) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);  // Too faint to cast a shadow.
}
