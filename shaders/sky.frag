#include "scenery.glsl"
#include "sky.glsl"

in vec3 direction;

out vec4 pixel;

void main() {
    pixel = sky_pixel(normalize(direction));
}
