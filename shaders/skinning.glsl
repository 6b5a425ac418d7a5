// Each instance is a run of slots of four texels: its paint, and then its skin matrices by rows.
uniform sampler2D slots;
uniform sampler2D table;  // The model's materials, and then two texels for each morph of each vertex.
uniform ivec4 run;        // The first instance's slot and the slots of one instance; the same for morph weights.

in vec3 in_position;
in vec3 in_normal;
in ivec4 in_joints;
in vec4 in_weights;
in vec4 in_tangent;
in ivec3 in_rows;  // Where in the table its material and its morphs begin, and how many morphs move it.

vec4 texel(sampler2D rows, int at) {
    return texelFetch(rows, ivec2(at & 1023, at >> 10), 0);
}

vec4 slot_row(int slot, int row) {
    return texel(slots, (run.x + gl_InstanceID * run.y + slot) * 4 + row);
}

mat3x4 joint_rows(int joint) {
    return mat3x4(slot_row(joint + 1, 0), slot_row(joint + 1, 1), slot_row(joint + 1, 2));
}

void skin(out vec3 position, out vec3 normal, out vec4 tangent) {
    position = in_position;
    normal = in_normal;
    int morphs = run.w > 0 ? in_rows.z : 0, weights = (run.z + gl_InstanceID * run.w) * 4;
    for (int i = 0; i < morphs; i++) {
        vec4 shift = texel(table, in_rows.y + 2 * i);
        float weight = texel(slots, weights + (int(shift.w) >> 2))[int(shift.w) & 3];
        position += weight * shift.xyz;
        normal += weight * texel(table, in_rows.y + 2 * i + 1).xyz;
    }
    mat3x4 rows = joint_rows(in_joints.x);
    if (run.y > 2) {
        rows = in_weights.x * rows + in_weights.y * joint_rows(in_joints.y)
             + in_weights.z * joint_rows(in_joints.z) + in_weights.w * joint_rows(in_joints.w);
    }
    position = vec4(position, 1.0) * rows;
    vec3 x = rows[0].xyz, y = rows[1].xyz, z = rows[2].xyz;
    float handedness = dot(x, cross(y, z)) < 0.0 ? -1.0 : 1.0;
    // What hangs on one joint may be stretched, so its normals take the cofactors.
    bool is_rigid = run.y == 2 || in_weights.x == 1.0;
    normal = is_rigid ? normal * mat3(cross(y, z), cross(z, x), cross(x, y)) * handedness : vec4(normal, 0.0) * rows;
    normal *= inversesqrt(max(dot(normal, normal), 1e-30));
    tangent = vec4(vec4(in_tangent.xyz, 0.0) * rows, in_tangent.w * handedness);
}
