// Light is linear until `develop`, the only place where sRGB is encoded.
uniform sampler2DShadow shadow_map;

const vec3 KEY = vec3(1.00, 0.93, 0.82) * 1.05;
const vec3 FILL = vec3(0.36, 0.35, 0.35);
const vec3 SKY_LIGHT = vec3(0.40, 0.44, 0.52);
const vec3 BOUNCE = vec3(0.31, 0.28, 0.25);
const vec3 HORIZON = vec3(0.70, 0.74, 0.79);
const vec3 ZENITH = vec3(0.20, 0.34, 0.60);

// The share of the key light that arrives, through a cubic B-spline four texels wide.
float sunlit(vec3 position, vec3 normal) {
    vec3 at = (shadow_from_world * vec4(position + normal * (2.2 * light.w), 1.0)).xyz;
    vec2 from_centre = abs(at.xy - 0.5);
    float outside = smoothstep(0.44, 0.495, max(from_centre.x, from_centre.y));
    // Each tap compares and mixes four texels, so placing four taps well weighs sixteen texels.
    vec2 size = vec2(textureSize(shadow_map, 0));
    vec2 base = floor(at.xy * size - 0.5), t = at.xy * size - 0.5 - base;
    vec2 inner = 4.0 - 6.0 * t * t + 3.0 * t * t * t, outer = t * t * t;
    vec2 low_share = (inner + (1.0 - t) * (1.0 - t) * (1.0 - t)) / 6.0;
    vec2 low = (base - 0.5 + inner / (6.0 * low_share)) / size;
    vec2 high = (base + 1.5 + outer / (6.0 - 6.0 * low_share)) / size;
    float depth = min(at.z, 1.0) - 0.0001;
    vec4 taps = vec4(
        textureLod(shadow_map, vec3(high.x, high.y, depth), 0.0),
        textureLod(shadow_map, vec3(high.x, low.y, depth), 0.0),
        textureLod(shadow_map, vec3(low.x, high.y, depth), 0.0),
        textureLod(shadow_map, vec3(low.x, low.y, depth), 0.0));
    vec2 rows = mix(taps.xy, taps.zw, low_share.x);
    return mix(mix(rows.x, rows.y, low_share.y), 1.0, outside);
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
