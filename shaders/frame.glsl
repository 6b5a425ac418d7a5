// What every pass knows of the camera. It is bound at uniform block 0.
layout(std140, row_major) uniform Frame {
    mat4 clip_from_world;
    mat4 world_from_eye;
    vec4 tangents;  // Left, right, bottom, top.
    vec4 viewport;  // Width and height in pixels, and the distance of the near plane.
    vec4 mirror;    // While a reflection is drawn, the plane behind which nothing is.
};

vec3 eye_position() { return world_from_eye[3].xyz; }
