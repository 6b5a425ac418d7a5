out vec4 pixel;

// It multiplies the reflection. A perfect mirror looks like a doorway, and people walk into it.
void main() {
    pixel = vec4(0.90, 0.94, 0.95, 1.0);
}
