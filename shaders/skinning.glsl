// Each instance is a run of slots of four texels: its paint, and then its skin matrices by rows.
uniform sampler2D slots;
uniform ivec2 run;  // The first instance's slot, and the slots of one instance.

in vec3 in_position;
in vec3 in_normal;
in ivec4 in_joints;
in vec4 in_weights;

vec4 slot_row(int slot, int row) {
    int at = (run.x + gl_InstanceID * run.y + slot) * 4 + row;
    return texelFetch(slots, ivec2(at & 1023, at >> 10), 0);
}

mat3x4 joint_rows(int joint) {
    return mat3x4(slot_row(joint + 1, 0), slot_row(joint + 1, 1), slot_row(joint + 1, 2));
}

void skin(out vec3 position, out vec3 normal) {
    mat3x4 rows;
    if (run.y == 2) {
        // A solid may be stretched, so its normals take the cofactors.
        rows = joint_rows(0);
        vec3 x = rows[0].xyz, y = rows[1].xyz, z = rows[2].xyz;
        normal = in_normal * mat3(cross(y, z), cross(z, x), cross(x, y));
    } else {
        rows = in_weights.x * joint_rows(in_joints.x) + in_weights.y * joint_rows(in_joints.y)
             + in_weights.z * joint_rows(in_joints.z) + in_weights.w * joint_rows(in_joints.w);
        normal = vec4(in_normal, 0.0) * rows;
    }
    position = vec4(in_position, 1.0) * rows;
    normal *= inversesqrt(max(dot(normal, normal), 1e-30));
}
