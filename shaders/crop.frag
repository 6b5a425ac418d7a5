uniform sampler2D base_colour;  // Already encoded as sRGB, and not marked so: it passes through unchanged.

in vec2 uv;

out vec4 pixel;

void main() {
    pixel = vec4(texture(base_colour, uv).rgb, 1.0);
}
