// A vertex's material, from the rows that `packing.py` writes.
const int COLOUR = 0, ALPHA = 1, FINISH = 2, EMISSION = 3, TOON_SHADE = 4, TOON_RIM = 5, TOON_MATCAP = 6;

in vec4 in_colour;
in vec4 in_uvs;

vec4 material(int row) {
    return texel(table, in_rows.x + row);
}

// The texture coordinates and the layer of a map, by its place in `MAPS`.
vec3 on_map(int map) {
    vec4 across = material(7 + 2 * map), down = material(8 + 2 * map);
    vec3 uv = vec3(down.w > 0.0 ? in_uvs.zw : in_uvs.xy, 1.0);
    return vec3(dot(across.xyz, uv), dot(down.xyz, uv), across.w);
}
