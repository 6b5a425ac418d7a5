#include "frame.glsl"
#include "lighting.glsl"

in vec3 direction;

out vec4 pixel;

void main() {
    float up = max(normalize(direction).y, 0.0);
    pixel = vec4(develop(mix(ZENITH, HORIZON, exp(-3.5 * up))), 1.0);
}
