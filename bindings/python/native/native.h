// SPDX-License-Identifier: MIT
//
// ksymres._native: the C API as Python functions. The classes around them are in ../ksymres.
#pragma once

// One build serves every Python from 3.9 on.
#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <ksymres/ksymres.h>
#include <stdbool.h>
#include <stdio.h>

#pragma GCC visibility push(hidden)

// ---- symbol.c ----

int add_symbol_type(PyObject *module);
// Copies the strings too, so that it outlives the resolver.
PyObject *new_symbol(const struct ksymres_symbol *symbol);
// NULL with a TypeError for anything but a Symbol.
const struct ksymres_symbol *symbol_of(PyObject *object);
// `miss` is static.
void set_miss(PyObject *symbol, const char *miss);
// None for NULL.
PyObject *new_text(const char *text);
// A converter for "O&", to uint64_t.
int to_address(PyObject *object, void *address);

// ---- tape.c ----
//
// Visitors run without the GIL, and taking it for each item would wait for every other thread each
// time. So they write what they see to a tape, which becomes objects afterwards.

enum shape {
    LIST,
    TUPLE,
    DICT,
    ENTRY,
    KERNEL,
    MODULE,
    REGION,
    FRAME,
    SOURCE,
    PLACE,
    LOG_FRAME,
    EXPLANATION,
    PROBE,
    SHAPE_COUNT
};

int add_record_types(PyObject *module);
void put_number(FILE *tape, uint64_t number);
void put_number_or_none(FILE *tape, bool known, uint64_t number);
void put_bool(FILE *tape, bool value);
void put_text(FILE *tape, const char *text);
void put_symbol(FILE *tape, const struct ksymres_symbol *symbol);
void begin(FILE *tape, enum shape shape);
void end(FILE *tape);
// Reads one value, and moves past it.
PyObject *read_tape(const char **position);

// ---- call.c ----

// Owns an object of the library. Closing waits for nobody: the last user frees it.
struct handle {
    PyObject ob_base;
    void *object;
    void (*destroy)(void *object);
    struct handle *parent; // in use for as long as this is open
    size_t users;
    bool closed;
};

// The time between start_call() and finish_call(), in which the GIL is released.
struct call {
    struct handle *handles[2]; // kept open; either may be NULL
    FILE *tape;
    char *recorded;
    size_t recorded_size;
    PyThreadState *thread;
};

int add_handle_type(PyObject *module);
// A converter for "O&", to a handle. None gives NULL.
int to_handle_or_none(PyObject *object, void *handle);
int to_handle(PyObject *object, void *handle);

// Both return false with an exception. `result` is what the library returned.
bool start_call(struct call *call);
bool finish_call(struct call *call, int result);
// These finish a call too. The first gives a handle, whose parent is that of the call.
PyObject *finish_opening(struct call *call, int result, void *object, void (*destroy)(void *));
PyObject *finish_resolving(struct call *call, int result, const struct ksymres_symbol *symbols,
                           size_t count);
// For a call with a tape. Gives a list of what was put on it.
bool start_recording(struct call *call);
PyObject *finish_recording(struct call *call, int result);

// Arrays for PyMem_Free(), or NULL with an exception.
uint64_t *address_array(PyObject *iterable, size_t *count);
// Borrows from a tuple of bytes, and ends with NULL.
const char **text_array(PyObject *tuple, size_t *count);

static inline unsigned resolve_flags(bool backtrace, bool locate) {
    return (backtrace ? KSYMRES_RESOLVE_BACKTRACE : 0) | (locate ? KSYMRES_RESOLVE_LOCATE : 0);
}

extern PyMethodDef resolver_functions[], lines_functions[], log_functions[], explain_functions[],
    history_functions[];

#pragma GCC visibility pop
