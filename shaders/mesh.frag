#include "frame.glsl"
#include "lighting.glsl"

uniform sampler2D base_colour;
uniform float alpha_cutoff;

in vec3 position;
in vec3 normal;
in vec4 colour;
in vec2 uv;
flat in vec4 finish;

out vec4 pixel;

// Smooth noise from -0.5 to 0.5, which fades where a cell is smaller than a pixel.
float mottle(vec2 at, float blur) {
    vec2 cell = mod(floor(at), 289.0), t = smoothstep(0.0, 1.0, fract(at));
    vec4 x = fract((cell.x + vec4(0, 1, 0, 1)) * 0.1031), y = fract((cell.y + vec4(0, 0, 1, 1)) * 0.1030);
    vec4 stir = x * (y + 33.33) + y * (x + 33.33) + x * (x + 33.33);
    vec4 corners = fract((x + y + 2.0 * stir) * (x + stir));
    vec2 rows = mix(corners.xz, corners.yw, t.x);
    return (mix(rows.x, rows.y, t.y) - 0.5) * max(1.0 - blur, 0.0);
}

void main() {
    vec3 albedo = colour.rgb;
#ifdef TEXTURED
    vec4 texel = texture(base_colour, uv);
    if (texel.a * colour.a < alpha_cutoff) discard;
    albedo *= mix(texel.rgb, vec3(1.0), finish.z);
#endif
    vec3 outwards = normalize(gl_FrontFacing ? normal : -normal);
    // On a blank wall two eyes find nothing to converge on, and cannot tell how far it is.
    float blur = length(fwidth(position));
    if (finish.w > 0.0) {
        vec2 at = abs(outwards.y) > 0.8 ? position.xz : abs(outwards.x) > 0.8 ? position.zy : position.xy;
        albedo *= 1.0 + finish.w * (mottle(at * 90.0, blur * 90.0) + 0.45 * mottle(at.yx * 23.0, blur * 23.0));
    }
    // The floor hides part of the sky from whatever stands close to it.
    float openness = 1.0 - 0.30 * exp(-2.5 * max(position.y, 0.0)) * (1.0 - max(outwards.y, 0.0));
    pixel = vec4(develop(haze(shade(albedo, position, outwards, finish.y, openness), position)), finish.x);
}
