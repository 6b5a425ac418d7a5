#include "frame.glsl"
#include "skinning.glsl"

in vec4 in_colour;
in vec2 in_uv;

out vec3 position;
out vec3 normal;
out vec4 colour;
out vec2 uv;
flat out vec4 finish;  // Opacity, gloss, how far the tint replaces the mesh's own colours, and grain.

void main() {
    skin(position, normal);
    vec4 tint = slot_row(0, 0);
    finish = vec4(tint.a, slot_row(0, 1).xyz);
    colour = vec4(mix(in_colour.rgb, vec3(1.0), finish.z) * tint.rgb, in_colour.a);
    uv = in_uv;
    gl_ClipDistance[0] = dot(mirror, vec4(position, 1.0));
    gl_Position = clip_from_world * vec4(position, 1.0);
}
