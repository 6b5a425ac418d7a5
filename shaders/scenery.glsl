// The light of a frame, and the floor. It is bound at uniform block 1.
struct Lamp {
    vec4 place;      // Its position, and 1 over its range. That is negative for parallel rays.
    vec4 colour;     // In candela or lux, and the slope of its cone's edge.
    vec4 direction;  // In which it shines, and the offset of its cone's edge.
};

layout(std140) uniform Scenery {
    mat3x4 near_rows;     // From the world to the fine shadow map's texture coordinates and depth.
    mat3x4 far_rows;      // The same for the map of all fixed things.
    mat3x4 casting_rows;  // The same for the map that is being drawn.
    vec4 to_sun;
    vec4 sun;             // Lux.
    vec4 sky;             // Its sRGB colour, and its kind.
    vec4 ambient;         // The factor on the sky's light, and the number of lamps.
    vec4 floor_look;      // Its colour, and its kind: none, grid, wood or plain.
    vec4 own_floor;       // The least and greatest x and z within which models have floors of their own.
    vec4 hidden_from_xz;  // Factors and terms that give the texture coordinates of `sky_hidden`.
    Lamp lamps[32];
};

const float PI = 3.14159265;

// A panorama has -Z in its middle, and straight up in its first row.
vec2 on_panorama(vec3 direction) {
    return vec2(0.5 + atan(direction.x, -direction.z + 1e-9) / (2.0 * PI), acos(clamp(direction.y, -1.0, 1.0)) / PI);
}

// Light is linear until here.
vec3 encode_srgb(vec3 colour) {
    colour = clamp(colour, 0.0, 1.0);
    return mix(1.055 * pow(colour, vec3(1.0 / 2.4)) - 0.055, colour * 12.92, lessThan(colour, vec3(0.0031308)));
}

// Bring reflected light into the screen's range. Up to 0.7 it is unchanged, and far above 1 it turns white.
vec3 roll_off(vec3 colour) {
    float peak = max(max(colour.r, colour.g), max(colour.b, 0.7)), lowered = 1.0 - 0.09 / (peak - 0.4);
    return mix(vec3(lowered), colour * (lowered / peak), 1.0 / (1.0 + 0.1 * (peak - lowered)));
}

// A headset shows bands in any smooth gradient.
float dither(vec2 pixel) {
    return (fract(dot(pixel, vec2(0.7548777, 0.5698403))) - 0.5) * (0.98 / 255.0);
}
