uniform sampler2D base_colour;
uniform float alpha_cutoff;

in vec2 uv;

void main() {
#ifdef TEXTURED
    if (texture(base_colour, uv).a < alpha_cutoff) discard;
#endif
}
