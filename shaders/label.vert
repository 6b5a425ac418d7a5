#include "frame.glsl"

uniform vec4 label[2];  // Its centre and half width; its colour and half height.

in vec2 in_corner;

out vec2 uv;
flat out vec3 colour;

// It turns to the eye's position and not with the eye's roll, so it stands still when a head tilts.
void main() {
    vec3 to_eye = normalize(eye_position() - label[0].xyz);
    float steep = smoothstep(0.6, 0.9, abs(to_eye.y));
    vec3 right = normalize(cross(mix(vec3(0.0, 1.0, 0.0), world_from_eye[1].xyz, steep), to_eye));
    vec3 corner = right * (in_corner.x * label[0].w) + cross(to_eye, right) * (in_corner.y * label[1].w);
    uv = in_corner * vec2(0.5, -0.5) + 0.5;
    colour = label[1].rgb;
    gl_Position = clip_from_world * vec4(label[0].xyz + corner, 1.0);
}
