#include "frame.glsl"
#include "scenery.glsl"
#include "sky.glsl"
#include "lighting.glsl"
#include "noise.glsl"

in vec3 position;

out vec4 pixel;

// How much of this pixel lines at whole numbers cover. They fade where they are thinner than a pixel.
vec2 lines(vec2 at, vec2 blur, vec2 half_width) {
    vec2 off = abs(fract(at + 0.5) - 0.5);
    return max(min(off + blur * 0.5, half_width) - max(off - blur * 0.5, -half_width), 0.0) / blur;
}

float scatter(vec2 cell) {
    return fract(sin(dot(cell, vec2(12.9898, 78.233))) * 437.585) - 0.5;
}

vec3 tiles(vec2 at, vec2 blur) {
    vec2 metres = lines(at, blur, vec2(0.006)), quarters = lines(at * 4.0, blur * 4.0, vec2(0.008));
    vec3 albedo = vec3(0.212, 0.209, 0.205) * (1.0 + 0.09 * scatter(floor(at)) / (1.0 + 30.0 * length(blur)));
    return albedo * (1.0 - 0.42 * max(metres.x, metres.y) - 0.12 * max(quarters.x, quarters.y));
}

vec3 planks(vec2 at, vec2 blur) {
    const vec2 PLANK = vec2(0.16, 1.5);
    at /= PLANK;
    blur /= PLANK;
    at.y += scatter(vec2(floor(at.x), 3.0));
    float own = scatter(floor(at));
    vec2 along = at + 40.0 * own;
    float grain = mottle(along * vec2(7.0, 2.0), blur.x * 7.0) + 0.7 * mottle(along * vec2(45.0, 9.0), blur.x * 45.0);
    vec2 gaps = lines(at, blur, vec2(0.0012) / PLANK);
    float tone = 0.5 + (0.55 * own / (1.0 + 2.0 * blur.x) + 0.45 * grain);
    return mix(vec3(0.25, 0.145, 0.075), vec3(0.42, 0.28, 0.16), tone) * (1.0 - 0.6 * max(gaps.x, gaps.y));
}

void main() {
    const vec3 UP = vec3(0.0, 1.0, 0.0);
    vec2 blur = max(fwidth(position.xz), 1e-6);
    Surface surface = Surface(position, UP, UP, floor_look.rgb, 0.0, 0.0, 0.03, 0.85, 1.0);
    if (floor_look.w == 1.0) surface.base = tiles(position.xz, blur);
    if (floor_look.w == 2.0) {
        surface.base = planks(position.xz, blur);
        surface.roughness = 0.55;
    }
    vec3 through, away = position - eye_position();
    vec4 lit = vec4(encode_srgb(roll_off(shade(surface, through))) + dither(gl_FragCoord.xy), 1.0);
    pixel = mix(sky_pixel(normalize(away)), lit, exp(-dot(away, away) / (50.0 * 50.0)));
    // Where a model has a floor of its own, this one lies behind everything, however low the model's is.
    bool yields = position.x > own_floor.x && position.z > own_floor.y && position.x < own_floor.z && position.z < own_floor.w;
    gl_FragDepth = yields ? 0.999999 : gl_FragCoord.z;
}
