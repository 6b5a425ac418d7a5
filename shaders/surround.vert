#include "sky.vert"
