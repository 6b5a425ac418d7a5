"""A strict OpenXR runtime for tests. The real Khronos loader loads it, under the validation layer."""
