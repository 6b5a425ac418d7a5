uniform sampler2D base_colour;  // How much the letters cover, and how much the plate behind them.

in vec2 uv;
flat in vec3 colour;

out vec4 pixel;

void main() {
    vec2 cover = texture(base_colour, uv, -0.5).rg;
    pixel = vec4(mix(vec3(0.09, 0.10, 0.13), colour, cover.x), max(cover.x, cover.y * 0.72));
}
