/* The one symbol that the loader needs. Python sets `dispatch` to its xrGetInstanceProcAddr. */
#include <stddef.h>
#include <stdint.h>

struct request { int type; uint32_t version; size_t size; uint32_t interface; uint64_t api; void *dispatch; };

void *dispatch;

int xrNegotiateLoaderRuntimeInterface(const void *loader, struct request *request) {
    request->interface = 1;
    request->api = (1ull << 48) | 47;
    request->dispatch = dispatch;
    return dispatch ? 0 : -6;
}
