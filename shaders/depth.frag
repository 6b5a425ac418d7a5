uniform sampler2D resolved_depth;  // It is as large as the target, whose format may differ.

void main() {
    gl_FragDepth = texelFetch(resolved_depth, ivec2(gl_FragCoord.xy), 0).r;
}
