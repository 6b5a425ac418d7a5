// Light is linear until `develop`, the only place where sRGB is encoded.
uniform sampler2DShadow shadow_map;

const vec3 KEY = vec3(1.00, 0.93, 0.82) * 1.05;
const vec3 FILL = vec3(0.36, 0.35, 0.35);
const vec3 SKY_LIGHT = vec3(0.40, 0.44, 0.52);
const vec3 BOUNCE = vec3(0.31, 0.28, 0.25);
const vec3 HORIZON = vec3(0.70, 0.74, 0.79);
const vec3 ZENITH = vec3(0.20, 0.34, 0.60);

// The share of the key light that arrives, through a tent filter four texels wide.
float sunlit(vec3 position, vec3 normal) {
    vec3 at = (shadow_from_world * vec4(position + normal * (2.2 * light.w), 1.0)).xyz;
    vec2 from_centre = abs(at.xy - 0.5);
    float outside = smoothstep(0.44, 0.495, max(from_centre.x, from_centre.y));
    vec2 texel = 1.0 / vec2(textureSize(shadow_map, 0));
    float sum = 0.0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) {
            vec3 tap = vec3(at.xy + vec2(x, y) * texel, min(at.z, 1.0) - 0.0001);
            sum += textureLod(shadow_map, tap, 0.0) * (x == 0 ? 1.3 : 1.0) * (y == 0 ? 1.3 : 1.0);
        }
    return mix(sum / (3.3 * 3.3), 1.0, outside);
}

vec3 shade(vec3 albedo, vec3 position, vec3 normal, float gloss, float openness) {
    vec3 to_eye = normalize(eye_position() - position);
    float facing = dot(normal, light.xyz);
    float key = max(facing, 0.0) * sunlit(position, normal);
    float fill = max(dot(normal, vec3(0.28, 0.33, -0.90)), 0.0);
    vec3 ambient = (mix(BOUNCE, SKY_LIGHT, normal.y * 0.5 + 0.5) + FILL * fill) * openness;
    float grazing = 1.0 - clamp(dot(normal, to_eye), 0.0, 1.0);
    // Surfaces that face the eye are a little brighter, so that form still reads inside a shadow.
    ambient *= 1.0 + gloss * (0.22 - 0.62 * grazing);
    float highlight = pow(max(dot(normal, normalize(light.xyz + to_eye)), 0.0), 36.0);
    vec3 sheen = KEY * (key * highlight * 0.20) + SKY_LIGHT * (pow(grazing, 4.0) * 0.16);
    return albedo * (ambient + KEY * key) + sheen * gloss;
}

vec3 haze(vec3 colour, vec3 position) {
    float far = distance(position, eye_position()) / 45.0;
    return mix(HORIZON, colour, exp(-far * far));
}

// Roll off the highlights, encode as sRGB, and dither: a headset shows bands in any smooth gradient.
vec3 develop(vec3 colour) {
    float peak = max(max(colour.r, colour.g), max(colour.b, 0.7));
    colour *= (1.0 - 0.09 / (peak - 0.4)) / peak;
    vec3 curved = 1.055 * pow(max(colour, 0.0), vec3(1.0 / 2.4)) - 0.055;
    vec3 encoded = mix(curved, colour * 12.92, lessThan(colour, vec3(0.0031308)));
    return encoded + (fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))) - 0.5) / 255.0;
}
