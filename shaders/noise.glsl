// Smooth noise from -0.5 to 0.5, which fades where a cell is smaller than a pixel.
float mottle(vec2 at, float blur) {
    vec2 cell = mod(floor(at), 289.0), t = smoothstep(0.0, 1.0, fract(at));
    vec4 x = fract((cell.x + vec4(0, 1, 0, 1)) * 0.1031), y = fract((cell.y + vec4(0, 0, 1, 1)) * 0.1030);
    vec4 stir = x * (y + 33.33) + y * (x + 33.33) + x * (x + 33.33);
    vec4 corners = fract((x + y + 2.0 * stir) * (x + stir));
    vec2 rows = mix(corners.xz, corners.yw, t.x);
    return (mix(rows.x, rows.y, t.y) - 0.5) * max(1.0 - blur, 0.0);
}
