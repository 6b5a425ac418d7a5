#include "srgb.glsl"

uniform vec4 flat_thing[4];
uniform sampler2D base_colour;

in vec2 corner;

out vec4 pixel;

// A plate, letters or a picture, which no light changes.
void main() {
    vec2 uv = corner * vec2(0.5, -0.5) + 0.5;
    vec4 colour = flat_thing[3];
    if (flat_thing[0].w == 0.0) {
        vec2 extent = vec2(length(flat_thing[1].xyz), length(flat_thing[2].xyz));
        float outside = length(max((abs(corner) - 1.0) * extent + flat_thing[1].w, 0.0)) - flat_thing[1].w;
        vec2 slope = fwidth(corner * extent);
        pixel = vec4(colour.rgb, colour.a * clamp(-outside / max(slope.x, slope.y), 0.0, 1.0));
    } else if (flat_thing[0].w == 1.0) {
        pixel = vec4(colour.rgb, colour.a * texture(base_colour, uv, -0.5).r);
    } else {
        vec4 texel = texture(base_colour, uv);
        pixel = vec4(to_srgb(texel.rgb), texel.a);
    }
    if (pixel.a == 0.0) discard;
}
