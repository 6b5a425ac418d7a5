#include "scenery.glsl"
#include "skinning.glsl"
#include "material.glsl"

out vec3 on_colour_map;
out vec2 alpha;  // That of the vertex, and the least that casts a shadow.

void main() {
    vec3 position, normal;
    vec4 tangent;
    skin(position, normal, tangent);
#ifdef CUT_OUT
    on_colour_map = on_map(0);
    alpha = vec2(in_colour.a * material(COLOUR).a, material(ALPHA).y > 0.0 ? 0.5 : material(ALPHA).x);
#endif
    gl_Position = vec4(vec4(position, 1.0) * casting_rows * 2.0 - 1.0, 1.0);
    if (slot_row(0, 0).a < 0.5) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);  // Too faint to cast a shadow.
}
