#include "frame.glsl"
#include "lighting.glsl"

uniform sampler2D base_colour;
uniform float alpha_cutoff;

in vec3 position;
in vec3 normal;
in vec4 colour;
in vec2 uv;
flat in vec3 finish;

out vec4 pixel;

void main() {
    vec3 albedo = colour.rgb;
#ifdef TEXTURED
    vec4 texel = texture(base_colour, uv);
    if (texel.a * colour.a < alpha_cutoff) discard;
    albedo *= mix(texel.rgb, vec3(1.0), finish.z);
#endif
    vec3 outwards = normalize(gl_FrontFacing ? normal : -normal);
    // The floor hides part of the sky from whatever stands close to it.
    float openness = 1.0 - 0.30 * exp(-2.5 * max(position.y, 0.0)) * (1.0 - max(outwards.y, 0.0));
    pixel = vec4(develop(haze(shade(albedo, position, outwards, finish.y, openness), position)), finish.x);
}
