// SPDX-License-Identifier: MIT
#include "native.h"

#include <ksymres/probes.h>

static void close_resolver(void *resolver) {
    ksymres_close(resolver);
}

static PyObject *open_resolver(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct ksymres_options options = {.size = sizeof options};
    const char *backend, *name;
    int attach, guess;
    if (!PyArg_ParseTuple(arguments, "syO&pp", &backend, &options.path, to_address, &options.slide,
                          &attach, &guess))
        return NULL;
    while ((name = ksymres_backend_name(options.backend)) && strcmp(name, backend) != 0)
        options.backend++;
    if (!name)
        return PyErr_Format(PyExc_ValueError,
                            "'%s' is not a backend: auto, module, netlink, bpf or kallsyms; a "
                            "file is given as kallsyms=, vmlinux=, vmcore= or snapshot=",
                            backend);
    options.path = *options.path ? options.path : NULL;
    options.flags = (attach ? 0 : KSYMRES_OPEN_ATTACH_NOTHING) | (guess ? KSYMRES_OPEN_GUESS : 0);

    struct call call = {0};
    struct ksymres *resolver = NULL;
    start_call(&call);
    const int result = ksymres_open(&options, &resolver);
    return finish_opening(&call, result, resolver, close_resolver);
}

static PyObject *resolve(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    PyObject *iterable, *list = NULL;
    int backtrace, locate;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&Opp", to_handle, call.handles, &iterable, &backtrace,
                          &locate))
        return NULL;
    uint64_t *addresses = address_array(iterable, &count);
    if (!addresses)
        return NULL;
    struct ksymres_symbol *symbols = PyMem_New(struct ksymres_symbol, count);
    if (!symbols) {
        PyErr_NoMemory();
    } else if (start_call(&call)) {
        const int result =
            ksymres_resolve(call.handles[0]->object, addresses, count,
                            resolve_flags(backtrace, locate), symbols, sizeof *symbols);
        list = finish_resolving(&call, result, symbols, count);
    }
    PyMem_Free(symbols);
    PyMem_Free(addresses);
    return list;
}

static int put_entry(const struct ksymres_entry *entry, void *tape) {
    begin(tape, ENTRY);
    put_number(tape, entry->address);
    put_text(tape, (char[]){entry->type, '\0'});
    put_text(tape, entry->name);
    put_text(tape, entry->module);
    end(tape);
    return 0;
}

struct matches {
    FILE *tape;
    size_t index; // of the list that is open
};

static void move_to_list(struct matches *matches, size_t index) {
    for (; matches->index < index; matches->index++) {
        end(matches->tape);
        begin(matches->tape, LIST);
    }
}

static int put_match(size_t index, const struct ksymres_entry *entry, void *matches) {
    move_to_list(matches, index);
    return put_entry(entry, ((struct matches *)matches)->tape);
}

static void put_verdict(FILE *tape, uint8_t verdict) {
    if (verdict == KSYMRES_VERDICT_NO || verdict == KSYMRES_VERDICT_YES)
        put_bool(tape, verdict == KSYMRES_VERDICT_YES);
    else
        put_text(tape, NULL);
}

static int put_probe(size_t index, const struct ksymres_probe *probe, void *matches) {
    FILE *tape = ((struct matches *)matches)->tape;
    move_to_list(matches, index);
    begin(tape, PROBE);
    put_number(tape, probe->address);
    put_text(tape, probe->name);
    put_text(tape, probe->module);
    put_text(tape, probe->clone_of);
    put_bool(tape, probe->unique);
    put_verdict(tape, probe->kprobe);
    put_verdict(tape, probe->kprobe_multi);
    put_verdict(tape, probe->fentry);
    put_text(tape, probe->reason);
    put_text(tape, probe->target);
    end(tape);
    return 0;
}

// Gives a list for each pattern: of its probes, or of its entries.
static PyObject *search(PyObject *arguments, bool for_probes) {
    struct call call = {0};
    PyObject *tuple, *lists = NULL;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&O!", to_handle, call.handles, &PyTuple_Type, &tuple))
        return NULL;
    const char **patterns = text_array(tuple, &count);
    if (patterns && start_recording(&call)) {
        struct matches matches = {call.tape, 0};
        int result = 0;
        if (count) {
            begin(call.tape, LIST);
            struct ksymres *resolver = call.handles[0]->object;
            result = for_probes
                         ? ksymres_find_probes(resolver, patterns, count, put_probe, &matches)
                         : ksymres_lookup_batch(resolver, patterns, count, put_match, &matches);
            move_to_list(&matches, count - 1);
            end(call.tape);
        }
        lists = finish_recording(&call, result);
    }
    PyMem_Free(patterns);
    return lists;
}

static PyObject *lookup(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return search(arguments, false);
}

static PyObject *probes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return search(arguments, true);
}

static int put_module(const struct ksymres_module *module, void *tape) {
    begin(tape, MODULE);
    put_text(tape, module->name);
    put_text(tape, module->build_id);
    begin(tape, TUPLE);
    for (size_t i = 0; i < module->region_count; i++) {
        const struct ksymres_module_region *region = module->regions[i];
        begin(tape, REGION);
        put_text(tape, ksymres_region_name(region->region));
        put_number(tape, region->start);
        put_number_or_none(tape, region->size, region->size);
        end(tape);
    }
    end(tape);
    end(tape);
    return 0;
}

static PyObject *modules(PyObject *Py_UNUSED(module), PyObject *handle) {
    struct call call = {0};
    if (!to_handle(handle, call.handles) || !start_recording(&call))
        return NULL;
    return finish_recording(&call,
                            ksymres_list_modules(call.handles[0]->object, put_module, call.tape));
}

static PyObject *kernel(PyObject *Py_UNUSED(module), PyObject *handle) {
    struct call call = {0};
    if (!to_handle(handle, call.handles) || !start_recording(&call))
        return NULL;
    const struct ksymres_kernel *found;
    const int result = ksymres_get_kernel(call.handles[0]->object, &found);
    if (result == 0) {
        begin(call.tape, KERNEL);
        put_text(call.tape, found->release);
        put_text(call.tape, found->build_id);
        put_text(call.tape, found->boot_id);
        put_number_or_none(call.tape, found->text_start, found->text_start);
        end(call.tape);
    }
    return finish_recording(&call, result);
}

static PyObject *backend(PyObject *Py_UNUSED(module), PyObject *handle) {
    struct call call = {0};
    if (!to_handle(handle, call.handles) || !start_call(&call))
        return NULL;
    const char *name = ksymres_backend_name(ksymres_get_backend(call.handles[0]->object));
    return finish_call(&call, 0) ? new_text(name) : NULL;
}

static PyObject *generation(PyObject *Py_UNUSED(module), PyObject *handle) {
    struct call call = {0};
    uint64_t number;
    if (!to_handle(handle, call.handles) || !start_call(&call) ||
        !finish_call(&call, ksymres_get_generation(call.handles[0]->object, &number)))
        return NULL;
    return PyLong_FromUnsignedLongLong(number);
}

static PyObject *save_snapshot(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    const char *path;
    PyObject *iterable;
    uint64_t *hits = NULL;
    size_t count = 0;
    if (!PyArg_ParseTuple(arguments, "O&yO", to_handle, call.handles, &path, &iterable) ||
        (iterable != Py_None && !(hits = address_array(iterable, &count))))
        return NULL;
    const bool saved =
        start_call(&call) &&
        finish_call(&call, ksymres_save_snapshot(call.handles[0]->object, path, hits, count));
    PyMem_Free(hits);
    return saved ? new_text(NULL) : NULL;
}

PyMethodDef resolver_functions[] = {
    {"open_resolver", open_resolver, METH_VARARGS},
    {"resolve", resolve, METH_VARARGS},
    {"lookup", lookup, METH_VARARGS},
    {"probes", probes, METH_VARARGS},
    {"modules", modules, METH_O},
    {"kernel", kernel, METH_O},
    {"backend", backend, METH_O},
    {"generation", generation, METH_O},
    {"save_snapshot", save_snapshot, METH_VARARGS},
    {0},
};
