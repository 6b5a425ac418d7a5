// A line with round ends that faces the eye. A dot is a line of no length.
#include "frame.glsl"

in vec2 in_corner;
in vec3 in_start;
in vec3 in_end;
in vec3 in_colour;
in float in_width;

noperspective out vec3 local;  // Pixels along and across the line, and its radius.
flat out float span;
flat out vec3 colour;

void main() {
    vec4 a = clip_from_world * vec4(in_start, 1.0), b = clip_from_world * vec4(in_end, 1.0);
    float near = viewport.z * 1.01;
    if (a.w < near && b.w > near) a = mix(a, b, (near - a.w) / (b.w - a.w));
    if (b.w < near && a.w > near) b = mix(b, a, (near - b.w) / (a.w - b.w));
    vec2 along = (b.xy / b.w - a.xy / a.w) * viewport.xy * 0.5;
    span = length(along);
    along = span > 1e-3 ? along / span : vec2(1.0, 0.0);
    gl_Position = in_corner.x < 0.0 ? a : b;
    float radius = max(0.5 * in_width / gl_Position.w * viewport.y / (tangents.w - tangents.z), 0.8);
    vec2 reach = in_corner * (radius + 1.0);
    gl_Position.xy += (along * reach.x + vec2(-along.y, along.x) * reach.y) * 2.0 / viewport.xy * gl_Position.w;
    // It counts as a width nearer than its axis, so a line on the floor is not half buried.
    gl_Position.z -= 2.0 * viewport.z * in_width / gl_Position.w;
    local = vec3(reach.x + (in_corner.x < 0.0 ? 0.0 : span), reach.y, radius);
    colour = in_colour;
}
