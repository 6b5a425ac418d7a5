#include "srgb.glsl"

uniform sampler2D base_colour;
uniform mat3 turn;  // From the world to the panorama.

in vec3 direction;

out vec4 pixel;

void main() {
    vec3 way = normalize(turn * direction);
    vec2 at = vec2(atan(way.x, -way.z) / 6.2831853 + 0.5, acos(clamp(way.y, -1.0, 1.0)) / 3.1415927);
    // The slopes are wrapped, or the seam behind would take the coarsest level.
    vec2 across = dFdx(at), up = dFdy(at);
    pixel = vec4(to_srgb(textureGrad(base_colour, at, across - round(across), up - round(up)).rgb), 1.0);
}
