uniform float opacity;

noperspective in vec3 local;
flat in float span;
flat in vec3 colour;

out vec4 pixel;

void main() {
    float off = length(vec2(local.x - clamp(local.x, 0.0, span), local.y));
    float rim = local.z > 2.5 ? smoothstep(0.55, 1.0, off / local.z) : 0.0;
    pixel = vec4(colour * (1.0 - 0.35 * rim), clamp(local.z + 0.5 - off, 0.0, 1.0) * opacity);
}
