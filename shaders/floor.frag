#include "frame.glsl"
#include "lighting.glsl"

in vec3 position;

out vec4 pixel;

// How much of this pixel the lines of a grid cover. They fade where they are thinner than a pixel.
float grid(vec2 at, float half_width) {
    vec2 blur = max(fwidth(at), 1e-6);
    vec2 off = abs(fract(at + 0.5) - 0.5);
    vec2 covered = max(min(off + blur * 0.5, half_width) - max(off - blur * 0.5, -half_width), 0.0) / blur;
    return max(covered.x, covered.y);
}

void main() {
    vec2 tile = floor(position.xz);
    float blur = length(fwidth(position.xz));
    float shade_of_tile = fract(sin(dot(tile, vec2(12.9898, 78.233))) * 437.585) - 0.5;
    vec3 albedo = vec3(0.235, 0.232, 0.228) * (1.0 + 0.09 * shade_of_tile / (1.0 + 30.0 * blur));
    albedo *= 1.0 - 0.42 * grid(position.xz, 0.006) - 0.12 * grid(position.xz * 4.0, 0.008);
    pixel = vec4(develop(haze(shade(albedo, position, vec3(0.0, 1.0, 0.0), 0.0, 1.0), position)), 1.0);
}
