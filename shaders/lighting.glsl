// glTF's metal and roughness, under the sky, the sun and the lamps.
uniform sampler2DShadow shadows;   // The fine map, and above it that of all fixed things.
uniform sampler2DArray sky_light;  // Panoramas for a roughness of 0 to 1. The last is also the diffuse light.
uniform sampler2D sky_hidden;      // From above: what walls and furniture hide on the floor, and higher up.

// The share of a map's texels that let the sun pass, weighed by a bell that is six texels wide.
float unshadowed(int map, vec3 position, vec3 normal) {
    mat3x4 rows = map == 0 ? near_rows : far_rows;
    float size = float(textureSize(shadows, 0).x);
    vec3 scales = vec3(length(rows[0].xyz), length(rows[1].xyz), length(rows[2].xyz));
    float texel = 1.0 / (size * scales.x);
    vec3 at = vec4(position + normal * (1.5 * texel), 1.0) * rows;
    // Each tap is compared with the surface's own plane, so a wide bell does not make it shade itself.
    vec3 tilt = vec4(normal, 0.0) * rows / (scales * scales);
    vec2 slope = -tilt.xy / min(tilt.z, -0.15 / scales.z) / size;
    vec2 base = floor(at.xy * size - 0.5), t = at.xy * size - 0.5 - base;
    // A tap compares and mixes four texels, so nine that are placed well weigh thirty-six.
    vec2 offsets[3], shares[3];
    for (int i = 0; i < 3; i++) {
        vec2 low = float(2 * i - 2) - t, pair = 1.0 - low * low / 9.0, next = 1.0 - (low + 1.0) * (low + 1.0) / 9.0;
        shares[i] = pair * pair + next * next + 1e-6;
        offsets[i] = low + next * next / shares[i];
    }
    float passed = 0.0, depth = at.z - 0.5 * texel * scales.z;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            vec2 offset = vec2(offsets[column].x, offsets[row].y);
            vec3 tap = vec3((at.xy + offset / size + vec2(0, map)) * vec2(1.0, 0.5), min(depth + dot(offset, slope), 1.0));
            passed += shares[column].x * shares[row].y * textureLod(shadows, tap, 0.0);
        }
    }
    vec2 total = shares[0] + shares[1] + shares[2];
    return passed / (total.x * total.y);
}

// The share of the sun's light that arrives.
float sunlit(vec3 position, vec3 normal) {
    vec3 near = abs(vec4(position, 1.0) * near_rows - 0.5);
    vec2 far = abs((vec4(position, 1.0) * far_rows).xy - 0.5);
    float outside = smoothstep(0.44, 0.495, max(max(near.x, near.y), near.z));
    bool is_beyond = max(far.x, far.y) > 0.495;
    // A loop, since a software rasteriser would work out both sides of a branch for every pixel.
    float share = is_beyond ? outside : 0.0;
    for (int map = int(outside >= 1.0); map <= int(outside > 0.0 && !is_beyond); map++) {
        share += (map == 0 ? 1.0 - outside : outside) * unshadowed(map, position, normal);
    }
    return share;
}

// The lux that a lamp gives to a surface that faces it.
vec3 lamplight(Lamp lamp, vec3 position, out vec3 to_light) {
    to_light = -lamp.direction.xyz;
    if (lamp.place.w < 0.0) return lamp.colour.rgb;
    vec3 offset = lamp.place.xyz - position;
    float square = max(dot(offset, offset), 1e-4), spent = square * lamp.place.w * lamp.place.w;
    to_light = offset * inversesqrt(square);
    float cone = clamp(dot(lamp.direction.xyz, -to_light) * lamp.colour.w + lamp.direction.w, 0.0, 1.0);
    return lamp.colour.rgb * (cone * cone * max(1.0 - spent * spent, 0.0) / square);
}

vec3 diffuse_skylight(vec3 normal) {
    return ambient.rgb * textureLod(sky_light, vec3(on_panorama(normal), 5.0), 0.0).rgb;
}

// The share of the sky that the floor, walls and furniture leave open.
float openness(vec3 position, vec3 normal) {
    vec2 at = (position.xz + 0.3 * normal.xz) * hidden_from_xz.xy + hidden_from_xz.zw;
    vec2 hidden = textureLod(sky_hidden, at, 0.0).rg;
    hidden.y = max(hidden.y - 0.37, 0.0);  // So much is a wall's own, and it hides nothing from itself.
    float height = max(position.y, 0.0);
    float by_floor = floor_look.w > 0.0 ? 0.25 * exp(-2.5 * height) * (1.0 - max(normal.y, 0.0)) : 0.0;
    return (1.0 - by_floor) * (1.0 - 0.8 * mix(1.2 * hidden.y, hidden.x * (0.75 + 0.25 * normal.y), exp(-4.0 * height)));
}

struct Surface {
    vec3 position;
    vec3 plane;     // The normal before any map has bent it.
    vec3 normal;
    vec3 base;
    float metal;
    float clear;        // The share of the entering light that passes through.
    float reflectance;  // Head on, of what is not metal.
    float roughness;
    float occlusion;
};

// The light that leaves towards the eye for each lux: Lambert and GGX, with Smith's and Schlick's terms.
vec3 reflected(Surface surface, vec3 to_eye, vec3 to_light) {
    vec3 halfway = normalize(to_eye + to_light);
    float lit = max(dot(surface.normal, to_light), 0.0), seen = max(dot(surface.normal, to_eye), 1e-4);
    float width = pow(max(surface.roughness, 0.06), 4.0), aligned = dot(surface.normal, halfway);
    float spread = aligned * aligned * (width - 1.0) + 1.0;
    float masking = lit * sqrt(mix(seen * seen, 1.0, width)) + seen * sqrt(mix(lit * lit, 1.0, width));
    float edge = pow(clamp(1.0 - dot(halfway, to_eye), 0.0, 1.0), 5.0);
    float coat = mix(surface.reflectance, min(50.0 * surface.reflectance, 1.0), edge);
    vec3 fresnel = mix(vec3(coat), mix(surface.base, vec3(1.0), edge), surface.metal);
    vec3 diffuse = surface.base * ((1.0 - surface.metal) * (1.0 - surface.clear) * (1.0 - coat));
    return (diffuse + fresnel * (0.5 * width / (spread * spread * masking))) * (lit / PI);
}

// The share of the sky's light that a surface mirrors: Karis's fit, with Fdez-Aguera's later bounces.
// It is given for the metal, and last for what is not metal.
vec4 mirrored_share(Surface surface, float seen) {
    vec4 fit = surface.roughness * vec4(-1.0, -0.0275, -0.572, 0.022) + vec4(1.0, 0.0425, 1.04, -0.04);
    vec2 split = vec2(-1.04, 1.04) * (min(fit.x * fit.x, exp2(-9.28 * seen)) * fit.x + fit.y) + fit.zw;
    vec4 head_on = vec4(surface.base, surface.reflectance);
    vec4 once = head_on * split.x + max(split.y, 0.0) * vec4(1.0, 1.0, 1.0, min(50.0 * head_on.a, 1.0));
    return once / (1.0 - head_on * (1.0 - split.x - split.y));
}

// The light that leaves towards the eye. `through` is the share of what lies behind that passes.
vec3 shade(Surface surface, out vec3 through) {
    vec3 to_eye = normalize(eye_position() - surface.position);
    vec4 mirrored = mirrored_share(surface, clamp(dot(surface.normal, to_eye), 0.0, 1.0));
    vec3 entering = surface.base * ((1.0 - surface.metal) * (1.0 - mirrored.a));
    through = entering * surface.clear;
    vec3 ray = normalize(mix(reflect(-to_eye, surface.normal), surface.normal, pow(surface.roughness, 4.0)));
    vec2 at = on_panorama(ray);
    float level = min(surface.roughness * 5.0, 4.999);
    vec3 sheen = mix(textureLod(sky_light, vec3(at, floor(level)), 0.0).rgb,
                     textureLod(sky_light, vec3(at, floor(level) + 1.0), 0.0).rgb, fract(level));
    vec3 light = mix(mirrored.aaa, mirrored.rgb, surface.metal) * ambient.rgb * sheen;
    light += (entering - through) * diffuse_skylight(surface.normal);
    light *= surface.occlusion * openness(surface.position, surface.plane);
    if (sun.rgb != vec3(0.0) && dot(surface.normal, to_sun.xyz) > 0.0) {
        light += sun.rgb * sunlit(surface.position, surface.plane) * reflected(surface, to_eye, to_sun.xyz);
    }
    for (int i = 0; i < int(ambient.w); i++) {
        vec3 to_light, lux = lamplight(lamps[i], surface.position, to_light);
        light += lux * reflected(surface, to_eye, to_light);
    }
    return light;
}
