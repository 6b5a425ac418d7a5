/* The one symbol that the loader needs. It passes the call on to NEGOTIATE, the address of a Python function. */

int xrNegotiateLoaderRuntimeInterface(const void *loader, void *request) {
    return ((int (*)(const void *, void *))NEGOTIATE)(loader, request);
}
