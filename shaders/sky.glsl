uniform sampler2D panorama;

const vec3 HORIZON = vec3(0.70, 0.74, 0.79);
const vec3 ZENITH = vec3(0.20, 0.34, 0.60);

// What the screen shows in a direction of unit length. It is clear where the real room shows through.
vec4 sky_pixel(vec3 direction) {
#ifdef PANORAMA
    // The slopes are wrapped, or the seam behind would take the coarsest level.
    vec2 at = on_panorama(direction), across = dFdx(at), up = dFdy(at);
    return vec4(encode_srgb(textureGrad(panorama, at, across - round(across), up - round(up)).rgb), 1.0);
#else
    if (sky.w == 0.0) return vec4(sky.rgb, 1.0);
    if (sky.w == 3.0) return vec4(0.0);
    vec3 day = mix(ZENITH, HORIZON, exp(-3.5 * max(direction.y, 0.0)));
    return vec4(encode_srgb(roll_off(day)) + dither(gl_FragCoord.xy), 1.0);
#endif
}
