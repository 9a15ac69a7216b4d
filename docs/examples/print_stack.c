// SPDX-License-Identifier: MIT
//
// Prints a kernel stack as a tracer gets it from bpf_get_stack(): the sampled instruction first,
// then return addresses. This replaces the code that reads, sorts and searches /proc/kallsyms.
//
//   cc print_stack.c $(pkg-config --cflags --libs libksymres) -o print_stack
//   sudo ./print_stack ADDR...
#include <ksymres/ksymres.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DEPTH = 127 };

static int print_stack(struct ksymres *resolver, const uint64_t *stack, size_t depth) {
    struct ksymres_symbol frames[MAX_DEPTH];
    int error = ksymres_resolve(resolver, stack, 1, 0, frames, sizeof *frames);
    // A return address lies after its call, which may be a function's last instruction.
    if (!error)
        error = ksymres_resolve(resolver, stack + 1, depth - 1, KSYMRES_RESOLVE_BACKTRACE,
                                frames + 1, sizeof *frames);
    for (size_t i = 0; !error && i < depth; ++i) {
        char text[1024];
        ksymres_format(&frames[i], 0, text, sizeof text);
        printf("#%zu %s\n", i, text);
    }
    return error;
}

int main(int argc, char **argv) {
    uint64_t stack[MAX_DEPTH];
    const size_t depth = (size_t)argc - 1;
    if (depth < 1 || depth > MAX_DEPTH) {
        fprintf(stderr, "usage: print_stack ADDR...\n");
        return 2;
    }
    for (size_t i = 0; i < depth; ++i)
        stack[i] = strtoull(argv[i + 1], NULL, 16);

    // Open once and keep it: it caches what it learns, and follows modules as they come and go.
    struct ksymres *resolver = NULL;
    int error = ksymres_open(NULL, &resolver);
    if (!error)
        error = print_stack(resolver, stack, depth);
    if (error)
        fprintf(stderr, "print_stack: %s\n", ksymres_last_error());
    ksymres_close(resolver);
    return error ? 1 : 0;
}
