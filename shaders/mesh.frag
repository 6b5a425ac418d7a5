#define PASSED in
#include "frame.glsl"
#include "scenery.glsl"
#include "lighting.glsl"
#include "noise.glsl"
#include "varyings.glsl"

uniform sampler2DArray colour_map, emission_map, normal_map, metal_rough_map, occlusion_map;
uniform sampler2DArray transmission_map, shade_map, matcap_map;

layout(location = 0, index = 0) out vec4 pixel;
#ifdef SEE_THROUGH
layout(location = 0, index = 1) out vec4 passed;  // The share of what lies behind that stays.
#endif

vec3 unit(vec3 vector) {
    return vector * inversesqrt(max(dot(vector, vector), 1e-36));
}

// The normal on the side that is seen.
vec3 plane_normal() {
#ifdef FACETED
    vec3 away = position - eye_position(), across = cross(unit(dFdx(away)), unit(dFdy(away)));
    return unit(dot(across, away) > 0.0 ? -across : across);
#else
    return unit(gl_FrontFacing ? normal : -normal);
#endif
}

vec3 mapped_normal(vec3 plane) {
#ifdef NORMAL_MAP
    vec3 bent = (texture(normal_map, on_normal_map).xyz * 2.0 - 1.0) * vec3(emission.ww, 1.0);
    float side = gl_FrontFacing ? 1.0 : -1.0;
    // Without tangents, u and v are followed across the triangle. A map's green points against v.
    vec2 uv_x = dFdx(on_normal_map.xy), uv_y = dFdy(on_normal_map.xy);
    vec3 step_x = dFdx(position), step_y = dFdy(position);
    float turn = sign(uv_x.x * uv_y.y - uv_x.y * uv_y.x);
    vec3 right = tangent.w != 0.0 ? tangent.xyz : turn * (uv_y.y * step_x - uv_x.y * step_y);
    right = unit(right - plane * dot(plane, right));
    vec3 up = cross(plane, right);
    up *= tangent.w != 0.0 ? sign(tangent.w) * side : sign(turn * dot(up, uv_y.x * step_x - uv_x.x * step_y));
    return unit(side * (bent.x * right + bent.y * up) + max(bent.z, 1e-3) * plane);
#else
    return plane;
#endif
}

#ifdef TOON
// MToon 1.0: each light chooses between the lit and the shade colour, and the sky's light is nearly even.
vec3 toon(vec3 albedo, vec3 plane, vec3 outwards) {
    vec3 dark = toon_shade.rgb, to_eye = unit(eye_position() - position);
#ifdef SHADE_MAP
    dark *= texture(shade_map, on_shade_map).rgb;
#endif
    float softness = max(1.0 - toon_matcap.w, 1e-3);
    vec3 even = diffuse_skylight(vec3(0.0, 1.0, 0.0));
    vec3 arriving = mix(diffuse_skylight(outwards), even, 0.9), light = albedo * arriving;
    for (int i = -1; i < int(ambient.w); i++) {
        // The sun counts for half, since all of the lit side takes its whole strength.
        vec3 to_light = to_sun.xyz, lux = i < 0 ? 0.5 * sun.rgb : lamplight(lamps[max(i, 0)], position, to_light);
        float lit = clamp(0.5 + (dot(outwards, to_light) + toon_shade.w) / (2.0 * softness), 0.0, 1.0);
        // Shadows are looked up half a metre towards the sun: a roof casts one, and a fringe does not.
        if (i < 0 && lux != vec3(0.0)) lux *= sunlit(position + 0.5 * to_light, to_light);
        light += mix(dark, albedo, lit) * lux / PI;
        arriving += lux / PI;
    }
    vec3 rim = toon_rim.rgb * pow(clamp(1.0 - dot(outwards, to_eye) + alpha.w, 1e-6, 1.0), toon_rim.w);
#ifdef MATCAP_MAP
    vec3 right = unit(vec3(to_eye.z, 0.0, -to_eye.x));
    vec2 at = 0.5 + 0.495 * vec2(dot(right, outwards), -dot(cross(to_eye, right), outwards));
    rim += toon_matcap.rgb * texture(matcap_map, vec3(at, on_matcap_map.z)).rgb;
#endif
    return light + rim * arriving;
}
#endif

void main() {
    vec4 base = colour;
#ifdef COLOUR_MAP
    vec4 texel = texture(colour_map, on_colour_map);
    base *= vec4(mix(texel.rgb, vec3(1.0), paint.y), texel.a);
#endif
    float cover = alpha.y > 0.0 ? base.a : 1.0, clear = alpha.z;
#ifdef TRANSMISSION_MAP
    clear *= texture(transmission_map, on_transmission_map).r;
#endif
    // What is opaque of a blended surface is drawn with the solids, so that it needs no sorting.
    bool is_solid = cover > 0.995 && clear < 0.005;
    vec3 through = vec3(0.0);
#ifdef UNLIT
    vec3 shown = encode_srgb(base.rgb);
#else
    vec3 plane = plane_normal(), outwards = mapped_normal(plane), emitted = emission.rgb;
#ifdef EMISSION_MAP
    emitted *= texture(emission_map, on_emission_map).rgb;
#endif
#ifdef TOON
    vec3 light = toon(base.rgb, plane, outwards);
#else
    // On a blank wall two eyes find nothing to converge on, and cannot tell how far it is.
    float blur = length(fwidth(position));
    if (paint.z > 0.0) {
        vec2 at = abs(plane.y) > 0.8 ? position.xz : abs(plane.x) > 0.8 ? position.zy : position.xy;
        base.rgb *= 1.0 + paint.z * (mottle(at * 90.0, blur * 90.0) + 0.45 * mottle(at.yx * 23.0, blur * 23.0));
    }
    float metal = finish.x, roughness = finish.y, occlusion = 1.0;
#ifdef METAL_ROUGH_MAP
    vec3 factors = texture(metal_rough_map, on_metal_rough_map).rgb;
    metal *= factors.b;
    roughness *= factors.g;
#endif
#ifdef OCCLUSION_MAP
    occlusion = mix(1.0, texture(occlusion_map, on_occlusion_map).r, finish.w);
#endif
    vec3 light = shade(Surface(position, plane, outwards, base.rgb, metal, clear, finish.z, roughness, occlusion), through);
#endif
    // Emission passes the roll-off by, so that a screen or a lamp has the colour that it was given.
    vec3 shown = encode_srgb(roll_off(light) + emitted);
#endif
#ifdef SEE_THROUGH
    if (base.a < alpha.x || is_solid || cover < 0.002) discard;
    // Blending adds encoded values, so glass adds what its own light would add to a mid grey behind it.
    vec3 kept = encode_srgb(through);
#ifndef UNLIT
    if (clear > 0.0) shown = encode_srgb(roll_off(light) + emitted + 0.2 * through) - 0.4845 * kept;
#endif
    cover *= paint.x;
    passed.rgb = mix(vec3(1.0), kept, cover);
    passed.a = dot(passed.rgb, vec3(1.0 / 3.0));
    pixel = vec4(shown * cover, 1.0 - passed.a);
#else
#ifdef CUT_OUT
    if (base.a < alpha.x || !is_solid) discard;
#endif
#ifndef UNLIT
    shown += dither(gl_FragCoord.xy);
#endif
    pixel = vec4(shown, paint.x);
#endif
}
