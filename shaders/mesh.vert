#define PASSED out
#include "frame.glsl"
#include "skinning.glsl"
#include "material.glsl"
#include "varyings.glsl"

void main() {
    vec4 along_u, tint = slot_row(0, 0), own = in_colour * material(COLOUR);
    skin(position, normal, along_u);
    paint = vec4(tint.a, slot_row(0, 1).xyz);
    colour = vec4(mix(own.rgb, vec3(1.0), paint.y) * tint.rgb, own.a);
    alpha = material(ALPHA);
    emission = material(EMISSION);
#ifdef TOON
    toon_shade = material(TOON_SHADE);
    toon_rim = material(TOON_RIM);
    toon_matcap = material(TOON_MATCAP);
#else
    finish = material(FINISH);
#endif
#ifdef COLOUR_MAP
    on_colour_map = on_map(0);
#endif
#ifdef EMISSION_MAP
    on_emission_map = on_map(1);
#endif
#ifdef NORMAL_MAP
    on_normal_map = on_map(2);
    tangent = along_u;
#endif
#ifdef METAL_ROUGH_MAP
    on_metal_rough_map = on_map(3);
#endif
#ifdef OCCLUSION_MAP
    on_occlusion_map = on_map(4);
#endif
#ifdef TRANSMISSION_MAP
    on_transmission_map = on_map(5);
#endif
#ifdef SHADE_MAP
    on_shade_map = on_map(6);
#endif
#ifdef MATCAP_MAP
    on_matcap_map = on_map(7);
#endif
    gl_ClipDistance[0] = dot(mirror, vec4(position, 1.0));
    gl_Position = clip_from_world * vec4(position, 1.0);
}
