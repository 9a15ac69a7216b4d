// SPDX-License-Identifier: MIT
//
// libtraceevent under trace-cmd: a resolver takes the place of parsing a trace's kallsyms text.
#include "run/hooks/adapter_lock.hpp"
#include "run/hooks/original.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace preload {

int hook_parse_kallsyms(tep_handle *trace, const char *text) KSYMRES_HOOK("tep_parse_kallsyms");
int hook_register_function(tep_handle *trace, char *name, unsigned long long address, char *module)
    KSYMRES_HOOK("tep_register_function");
void hook_print_funcs(tep_handle *trace) KSYMRES_HOOK("tep_print_funcs");
void hook_free(tep_handle *trace) KSYMRES_HOOK("tep_free");
void hook_unref(tep_handle *trace) KSYMRES_HOOK("tep_unref");

namespace {

char *find_function(void *trace, unsigned long long *address, char **module) {
    const AdapterLock adapters;
    uint64_t start = *address;
    const char *name = adapters ? adapters->trace_function(static_cast<tep_handle *>(trace), &start,
                                                           const_cast<const char **>(module))
                                : nullptr;
    *address = start;
    return const_cast<char *>(name);
}

constinit Original<decltype(hook_parse_kallsyms)> original_parse_kallsyms("tep_parse_kallsyms");
constinit Original<decltype(hook_register_function)>
    original_register_function("tep_register_function");
constinit Original<void(tep_handle *)> original_print_funcs("tep_print_funcs");
constinit Original<void(tep_handle *)> original_tep_free("tep_free");
constinit Original<void(tep_handle *)> original_unref("tep_unref");
constinit Original<int(tep_handle *)> count_references("tep_get_ref");
constinit Original<void(tep_handle *)> reset_resolver("tep_reset_function_resolver");
constinit Original<int(tep_handle *, decltype(find_function) *, void *)>
    set_resolver("tep_set_function_resolver");

// The last trace whose own table got a symbol. A resolver would hide that table.
constinit std::atomic<tep_handle *> has_table = nullptr;

// Another program may set a resolver of its own.
bool in_trace_cmd() {
    return std::strcmp(program_invocation_short_name, "trace-cmd") == 0;
}

bool adopt(tep_handle *trace, const char *text) {
    const AdapterLock adapters;
    const char *own_lines = adapters ? adapters->adopt_trace(trace, text) : nullptr;
    if (!own_lines)
        return false;
    if (set_resolver(trace, find_function, trace) != 0) {
        adapters->forget_trace(trace);
        return false;
    }
    tep_handle *const last_with_table = has_table;
    original_parse_kallsyms(trace, own_lines);
    has_table = last_with_table;
    return true;
}

// Before anything that needs the trace's own table: parses the adopted text into it after all.
void hand_back(tep_handle *trace) {
    if (has_table.exchange(trace) == trace || !in_trace_cmd())
        return;
    const AdapterLock adapters;
    char *text = adapters ? adapters->trace_text(trace) : nullptr;
    if (!text)
        return;
    adapters->forget_trace(trace);
    reset_resolver(trace);
    original_parse_kallsyms(trace, text);
    std::free(text);
}

void forget_if_last_reference(tep_handle *trace) {
    if (!trace || !in_trace_cmd() || count_references(trace) != 1)
        return;
    if (has_table == trace)
        has_table = nullptr;
    if (const AdapterLock adapters; adapters)
        adapters->forget_trace(trace);
}

} // namespace

int hook_parse_kallsyms(tep_handle *trace, const char *text) {
    if (in_trace_cmd() && has_table != trace && adopt(trace, text))
        return 0;
    hand_back(trace);
    return original_parse_kallsyms(trace, text);
}

int hook_register_function(tep_handle *trace, char *name, unsigned long long address,
                           char *module) {
    hand_back(trace);
    return original_register_function(trace, name, address, module);
}

void hook_print_funcs(tep_handle *trace) {
    hand_back(trace);
    original_print_funcs(trace);
}

void hook_free(tep_handle *trace) {
    forget_if_last_reference(trace);
    original_tep_free(trace);
}

void hook_unref(tep_handle *trace) {
    forget_if_last_reference(trace);
    original_unref(trace);
}

} // namespace preload
