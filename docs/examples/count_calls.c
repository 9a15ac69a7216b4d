// SPDX-License-Identifier: MIT
//
// Counts the calls of a kernel function for a second, whatever the compiler has renamed it to.
//
//   clang -target bpf -g -O2 -I/usr/include/$(cc -print-multiarch) -c count_calls.bpf.c
//   cc count_calls.c $(pkg-config --cflags --libs libksymres libbpf) -o count_calls
//   sudo ./count_calls finish_task_switch
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <ksymres/probes.h>
#include <stdio.h>
#include <unistd.h>

static int attached;

static int attach(size_t index, const struct ksymres_probe *probe, void *program) {
    (void)index;
    if (probe->kprobe == KSYMRES_VERDICT_NO) {
        fprintf(stderr, "%s: %s\n", probe->name ? probe->name : "count_calls", probe->reason);
        return 0;
    }
    // With no name, libbpf takes the offset as an address, which tells namesakes apart.
    LIBBPF_OPTS(bpf_kprobe_opts, options, .offset = probe->address);
    if (bpf_program__attach_kprobe_opts(program, NULL, &options)) {
        printf("attached to %s\n", probe->name);
        attached++;
    }
    return 0;
}

int main(int argc, const char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: count_calls [MODULE:]NAME...\n");
        return 2;
    }
    struct bpf_object *object = bpf_object__open("count_calls.bpf.o");
    if (!object || bpf_object__load(object))
        return 1;

    struct ksymres *resolver = NULL;
    if (ksymres_open(NULL, &resolver) ||
        ksymres_find_probes(resolver, argv + 1, argc - 1, attach,
                            bpf_object__find_program_by_name(object, "count")))
        fprintf(stderr, "count_calls: %s\n", ksymres_last_error());
    ksymres_close(resolver);
    if (!attached)
        return 1;

    sleep(1);
    unsigned long long calls = 0;
    bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &(int){0}, &calls);
    printf("%llu calls\n", calls);
    return 0;
}
