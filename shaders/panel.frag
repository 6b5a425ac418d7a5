uniform sampler2D base_colour;

in vec2 uv;
in vec4 colour;

out vec4 pixel;

void main() {
    pixel = colour * texture(base_colour, uv);
}
