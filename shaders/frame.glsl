// What every pass knows of the camera and the light. It is bound at uniform block 0.
layout(std140, row_major) uniform Frame {
    mat4 clip_from_world;
    mat4 shadow_from_world;  // To the shadow map's texture coordinates and depth.
    mat4 world_from_eye;
    vec4 tangents;           // Left, right, bottom, top.
    vec4 viewport;           // Width and height in pixels, and the distance of the near plane.
    vec4 light;              // Towards the key light, and the shadow map's texel in metres.
    vec4 mirror;             // While a reflection is drawn, the plane behind which nothing is.
};

vec3 eye_position() { return world_from_eye[3].xyz; }
