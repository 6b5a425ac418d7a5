uniform sampler2DArray colour_map;

in vec3 on_colour_map;
in vec2 alpha;

void main() {
#if defined(COLOUR_MAP)
    if (texture(colour_map, on_colour_map).a * alpha.x < alpha.y) discard;
#elif defined(CUT_OUT)
    if (alpha.x < alpha.y) discard;
#endif
}
