// SPDX-License-Identifier: MIT
#include "native.h"

enum mark { NONE = SHAPE_COUNT, YES, NO, NUMBER, TEXT, SYMBOL, END };

// _native.pyi gives the types of the fields.
static struct {
    const char *name;
    PyStructSequence_Field fields[11];
    PyTypeObject *type;
} records[SHAPE_COUNT] = {
    [ENTRY] = {"ksymres.Entry", {{"address"}, {"type"}, {"name"}, {"module"}}},
    [KERNEL] = {"ksymres.Kernel", {{"release"}, {"build_id"}, {"boot_id"}, {"text_start"}}},
    [MODULE] = {"ksymres.Module", {{"name"}, {"build_id"}, {"regions"}}},
    [REGION] = {"ksymres.Region", {{"name"}, {"start"}, {"size"}}},
    [FRAME] = {"ksymres.Frame", {{"function"}, {"file"}, {"line"}, {"path"}}},
    [SOURCE] = {"ksymres.Source", {{"status"}, {"frames"}, {"other"}}},
    [PLACE] = {"ksymres.Place", {{"symbol"}, {"size"}, {"frames"}}},
    [LOG_FRAME] =
        {"ksymres.LogFrame",
         {{"symbol"}, {"stack"}, {"depth"}, {"return_address"}, {"reliable"}, {"problem"}}},
    [EXPLANATION] = {"ksymres.Explanation", {{"address"}, {"kind"}, {"description"}, {"details"}}},
    [PROBE] = {"ksymres.Probe",
               {{"address"},
                {"name"},
                {"module"},
                {"clone_of"},
                {"unique"},
                {"kprobe"},
                {"kprobe_multi"},
                {"fentry"},
                {"reason"},
                {"target"}}},
};

int add_record_types(PyObject *module) {
    for (int shape = ENTRY; shape < SHAPE_COUNT; shape++) {
        PyStructSequence_Desc description = {records[shape].name, NULL, records[shape].fields, 0};
        while (description.fields[description.n_in_sequence].name)
            description.n_in_sequence++;
        PyTypeObject *type = records[shape].type = PyStructSequence_NewType(&description);
        if (!type ||
            PyObject_SetAttrString(module, strchr(description.name, '.') + 1, (PyObject *)type))
            return -1;
    }
    return 0;
}

void put_number(FILE *tape, uint64_t number) {
    fputc(NUMBER, tape);
    fwrite(&number, sizeof number, 1, tape);
}

void put_number_or_none(FILE *tape, bool known, uint64_t number) {
    if (known)
        put_number(tape, number);
    else
        fputc(NONE, tape);
}

void put_bool(FILE *tape, bool value) {
    fputc(value ? YES : NO, tape);
}

void put_text(FILE *tape, const char *text) {
    fputc(text ? TEXT : NONE, tape);
    if (text)
        fwrite(text, strlen(text) + 1, 1, tape);
}

void put_symbol(FILE *tape, const struct ksymres_symbol *symbol) {
    fputc(SYMBOL, tape);
    fwrite(symbol, sizeof *symbol, 1, tape);
    put_text(tape, symbol->name);
    put_text(tape, symbol->module);
    put_text(tape, symbol->build_id);
}

void begin(FILE *tape, enum shape shape) {
    fputc(shape, tape);
}

void end(FILE *tape) {
    fputc(END, tape);
}

static void take(const char **position, void *value, size_t size) {
    memcpy(value, *position, size);
    *position += size;
}

static const char *take_text(const char **position) {
    const char *text = *(*position)++ == TEXT ? *position : NULL;
    if (text)
        *position += strlen(text) + 1;
    return text;
}

static PyObject *read_items(const char **position, int shape) {
    PyObject *items = shape < ENTRY ? PyList_New(0) : PyStructSequence_New(records[shape].type);
    for (Py_ssize_t i = 0; items && **position != END; i++) {
        PyObject *item = read_tape(position);
        if (item && shape >= ENTRY) {
            PyStructSequence_SetItem(items, i, item);
            continue;
        }
        if (!item || PyList_Append(items, item))
            Py_CLEAR(items);
        Py_XDECREF(item);
    }
    ++*position;
    if (!items || (shape != TUPLE && shape != DICT))
        return items;
    PyTypeObject *type = shape == TUPLE ? &PyTuple_Type : &PyDict_Type;
    PyObject *converted = PyObject_CallFunctionObjArgs((PyObject *)type, items, NULL);
    Py_DECREF(items);
    return converted;
}

PyObject *read_tape(const char **position) {
    if (**position == TEXT || **position == NONE)
        return new_text(take_text(position));
    const int mark = *(*position)++;
    if (mark == YES || mark == NO)
        return PyBool_FromLong(mark == YES);
    if (mark == NUMBER) {
        uint64_t number;
        take(position, &number, sizeof number);
        return PyLong_FromUnsignedLongLong(number);
    }
    if (mark == SYMBOL) {
        struct ksymres_symbol symbol;
        take(position, &symbol, sizeof symbol);
        symbol.name = take_text(position);
        symbol.module = take_text(position);
        symbol.build_id = take_text(position);
        return new_symbol(&symbol);
    }
    return read_items(position, mark);
}
