// SPDX-License-Identifier: GPL-2.0-only OR MIT
//
// The eBPF half of count_calls.c.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

__u64 calls;

SEC("kprobe")
int count(void *context) {
    __sync_fetch_and_add(&calls, 1);
    return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
