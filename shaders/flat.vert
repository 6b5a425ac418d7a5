#include "frame.glsl"

// Its centre and what it is; half its width along its X, and the radius of its corners; half its height
// along its Y; its colour.
uniform vec4 flat_thing[4];

in vec2 in_corner;

out vec2 corner;

void main() {
    corner = in_corner;
    vec3 place = flat_thing[0].xyz + flat_thing[1].xyz * in_corner.x + flat_thing[2].xyz * in_corner.y;
    gl_Position = clip_from_world * vec4(place, 1.0);
}
