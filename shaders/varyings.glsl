// What `mesh.vert` hands to `mesh.frag`. Each defines PASSED as its own end.
PASSED vec3 position;
PASSED vec3 normal;
PASSED vec4 colour;
flat PASSED vec4 paint;     // Opacity, how far the tint replaces the mesh's own colours, and grain.
flat PASSED vec4 alpha;     // The cutoff, whether alpha blends, transmission, and the lift of MToon's rim.
flat PASSED vec4 emission;  // And the scale of the normal map.
#ifdef TOON
flat PASSED vec4 toon_shade;   // And its shift.
flat PASSED vec4 toon_rim;     // And its power.
flat PASSED vec4 toon_matcap;  // And how sharply the lit side ends.
#else
flat PASSED vec4 finish;  // Metal, roughness, reflectance and the strength of occlusion.
#endif
#ifdef COLOUR_MAP
PASSED vec3 on_colour_map;
#endif
#ifdef EMISSION_MAP
PASSED vec3 on_emission_map;
#endif
#ifdef NORMAL_MAP
PASSED vec3 on_normal_map;
PASSED vec4 tangent;
#endif
#ifdef METAL_ROUGH_MAP
PASSED vec3 on_metal_rough_map;
#endif
#ifdef OCCLUSION_MAP
PASSED vec3 on_occlusion_map;
#endif
#ifdef TRANSMISSION_MAP
PASSED vec3 on_transmission_map;
#endif
#ifdef SHADE_MAP
PASSED vec3 on_shade_map;
#endif
#ifdef MATCAP_MAP
PASSED vec3 on_matcap_map;
#endif
