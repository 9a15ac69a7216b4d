// SPDX-License-Identifier: MIT
//
// One allocation for each answer, and objects only for the fields that are read: that is what makes
// a batch cheaper than bisecting a list.
#include "native.h"

struct symbol {
    PyVarObject ob_base;
    struct ksymres_symbol value; // points into `strings`
    const char *miss;
    char strings[];
};

static PyTypeObject *symbol_type;

// In the order of the constructor's arguments.
enum field {
    ADDRESS,
    NAME,
    OFFSET,
    SIZE,
    MODULE_NAME,
    STATUS,
    BUILD_ID,
    REGION_NAME,
    IMAGE_OFFSET,
    FREED,
    GUESSED,
    FIELD_COUNT
};
static char *field_names[] = {"address",  "name",   "offset",       "size",  "module",  "status",
                              "build_id", "region", "image_offset", "freed", "guessed", NULL};

static const char *status_name(unsigned status) {
    static const char *const names[] = {"unknown", "core", "module", "bpf"};
    return status <= KSYMRES_STATUS_BPF ? names[status] : NULL;
}

static const char *region_name(unsigned region) {
    return ksymres_region_name(region);
}

PyObject *new_text(const char *text) {
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, strlen(text), "surrogateescape");
}

int to_address(PyObject *object, void *address) {
    // NumPy's integers are not ints.
    PyObject *number = PyNumber_Index(object);
    if (!number)
        return 0;
    // Only the first of these reads the digits directly.
    const uint64_t value = sizeof(long) == sizeof value ? PyLong_AsUnsignedLong(number)
                                                        : PyLong_AsUnsignedLongLong(number);
    Py_DECREF(number);
    *(uint64_t *)address = value;
    if (value != UINT64_MAX || !PyErr_Occurred())
        return 1;
    PyErr_Clear();
    PyErr_Format(PyExc_OverflowError, "%R is not an unsigned 64-bit number", object);
    return 0;
}

PyObject *new_symbol(const struct ksymres_symbol *symbol) {
    const size_t name = symbol->name ? strlen(symbol->name) + 1 : 0;
    const size_t module = symbol->module ? strlen(symbol->module) + 1 : 0;
    const size_t build_id = symbol->build_id ? strlen(symbol->build_id) + 1 : 0;
    struct symbol *self = PyObject_NewVar(struct symbol, symbol_type, name + module + build_id);
    if (!self)
        return NULL;
    self->value = *symbol;
    self->miss = NULL;
    if (name)
        self->value.name = memcpy(self->strings, symbol->name, name);
    if (module)
        self->value.module = memcpy(self->strings + name, symbol->module, module);
    if (build_id)
        self->value.build_id = memcpy(self->strings + name + module, symbol->build_id, build_id);
    return (PyObject *)self;
}

const struct ksymres_symbol *symbol_of(PyObject *object) {
    if (Py_TYPE(object) == symbol_type)
        return &((struct symbol *)object)->value;
    PyErr_Format(PyExc_TypeError, "%R is not a ksymres.Symbol", object);
    return NULL;
}

void set_miss(PyObject *symbol, const char *miss) {
    ((struct symbol *)symbol)->miss = miss;
}

static PyObject *get_miss(PyObject *self, void *Py_UNUSED(context)) {
    return new_text(((struct symbol *)self)->miss);
}

static void free_symbol(PyObject *self) {
    PyObject_Free(self);
    Py_DECREF((PyObject *)symbol_type);
}

static PyObject *new_number(bool known, uint64_t number) {
    return known ? PyLong_FromUnsignedLongLong(number) : new_text(NULL);
}

static PyObject *get_field(PyObject *self, void *field) {
    const struct ksymres_symbol *symbol = symbol_of(self);
    switch ((intptr_t)field) {
    case ADDRESS:
        return new_number(true, symbol->address);
    case NAME:
        return new_text(symbol->name);
    case OFFSET:
        return new_number(true, symbol->offset);
    case SIZE:
        return new_number(symbol->name && !(symbol->flags & KSYMRES_SYMBOL_NO_SIZE), symbol->size);
    case MODULE_NAME:
        return new_text(symbol->module);
    case STATUS:
        return new_text(status_name(symbol->status));
    case BUILD_ID:
        return new_text(symbol->build_id);
    case REGION_NAME:
        return new_text(region_name(symbol->region));
    case IMAGE_OFFSET:
        return new_number(symbol->region != KSYMRES_REGION_NONE, symbol->image_offset);
    case FREED:
        return PyBool_FromLong(symbol->flags & KSYMRES_SYMBOL_FREED);
    default:
        return PyBool_FromLong(symbol->flags & KSYMRES_SYMBOL_GUESSED);
    }
}

static PyObject *all_fields(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    PyObject *fields = PyTuple_New(FIELD_COUNT);
    for (intptr_t i = 0; fields && i < FIELD_COUNT; i++) {
        PyObject *field = get_field(self, (void *)i);
        if (!field || PyTuple_SetItem(fields, i, field))
            Py_CLEAR(fields);
    }
    return fields;
}

// Leaves `value` as it is if there is no name.
static bool find_named(const char *name, const char *(*name_of)(unsigned), uint8_t *value) {
    for (unsigned each = 0; name && each <= UINT8_MAX; each++)
        if (name_of(each) && strcmp(name_of(each), name) == 0) {
            *value = each;
            return true;
        }
    if (name)
        PyErr_Format(PyExc_ValueError, "'%s' is no status or region", name);
    return !name;
}

static PyObject *construct(PyTypeObject *Py_UNUSED(type), PyObject *arguments, PyObject *keywords) {
    struct ksymres_symbol symbol = {0};
    PyObject *size = Py_None, *image_offset = Py_None;
    const char *status = NULL, *region = NULL;
    int freed = 0, guessed = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O&zO&OzzzzOpp:Symbol", field_names,
                                     to_address, &symbol.address, &symbol.name, to_address,
                                     &symbol.offset, &size, &symbol.module, &status,
                                     &symbol.build_id, &region, &image_offset, &freed, &guessed))
        return NULL;
    if (symbol.module)
        symbol.status = KSYMRES_STATUS_MODULE;
    else if (symbol.name || image_offset != Py_None)
        symbol.status = KSYMRES_STATUS_CORE;
    symbol.region = image_offset == Py_None ? KSYMRES_REGION_NONE : KSYMRES_REGION_TEXT;
    symbol.flags = (size == Py_None ? KSYMRES_SYMBOL_NO_SIZE : 0) |
                   (freed ? KSYMRES_SYMBOL_FREED : 0) | (guessed ? KSYMRES_SYMBOL_GUESSED : 0);
    if ((size != Py_None && !to_address(size, &symbol.size)) ||
        (image_offset != Py_None && !to_address(image_offset, &symbol.image_offset)) ||
        !find_named(status, status_name, &symbol.status) ||
        !find_named(region, region_name, &symbol.region))
        return NULL;
    return new_symbol(&symbol);
}

static PyObject *text_with(PyObject *self, unsigned flags) {
    char usual[256];
    const size_t length = ksymres_format(symbol_of(self), flags, usual, sizeof usual);
    if (length < sizeof usual)
        return new_text(usual);
    char *longer = PyMem_Malloc(length + 1);
    if (!longer)
        return PyErr_NoMemory();
    ksymres_format(symbol_of(self), flags, longer, length + 1);
    PyObject *text = new_text(longer);
    PyMem_Free(longer);
    return text;
}

static PyObject *to_text(PyObject *self) {
    return text_with(self, 0);
}

static PyObject *to_repr(PyObject *self) {
    return PyUnicode_FromFormat("<Symbol %S>", self);
}

static PyObject *format(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"name_only", "module_offset", NULL};
    int name_only = 0, module_offset = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$pp:format", names, &name_only,
                                     &module_offset))
        return NULL;
    return text_with(self, (name_only ? KSYMRES_FORMAT_NAME_ONLY : 0) |
                               (module_offset ? KSYMRES_FORMAT_MODULE_OFFSET : 0));
}

static PyObject *pad(PyObject *self, PyObject *specification) {
    PyObject *text = to_text(self);
    PyObject *padded = text ? PyObject_Format(text, specification) : NULL;
    Py_XDECREF(text);
    return padded;
}

static int is_known(PyObject *self) {
    return symbol_of(self)->name != NULL;
}

static Py_hash_t hash(PyObject *self) {
    return (symbol_of(self)->address ^ symbol_of(self)->offset << 16) & PY_SSIZE_T_MAX;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if (Py_TYPE(other) != symbol_type || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *ours = all_fields(self, NULL), *theirs = ours ? all_fields(other, NULL) : NULL;
    PyObject *result = theirs ? PyObject_RichCompare(ours, theirs, operation) : NULL;
    Py_XDECREF(ours);
    Py_XDECREF(theirs);
    return result;
}

int add_symbol_type(PyObject *module) {
    static PyGetSetDef fields[FIELD_COUNT + 2] = {[FIELD_COUNT] = {"miss", get_miss}};
    for (intptr_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = (PyGetSetDef){field_names[i], get_field, .closure = (void *)i};
    static PyMethodDef methods[] = {
        {"format", (PyCFunction)(void (*)(void))format, METH_VARARGS | METH_KEYWORDS},
        {"__format__", pad, METH_O},
        {"__getnewargs__", all_fields, METH_NOARGS},
        {0}};
    PyType_Slot slots[] = {
        {Py_tp_doc, "The answer for an address. It prints as %pS, and is false if unknown."},
        {Py_tp_new, construct},
        {Py_tp_dealloc, free_symbol},
        {Py_tp_getset, fields},
        {Py_tp_methods, methods},
        {Py_tp_str, to_text},
        {Py_tp_repr, to_repr},
        {Py_nb_bool, is_known},
        {Py_tp_hash, hash},
        {Py_tp_richcompare, compare},
        {0}};
    PyType_Spec spec = {"ksymres.Symbol", sizeof(struct symbol), 1, Py_TPFLAGS_DEFAULT, slots};
    symbol_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return symbol_type ? PyObject_SetAttrString(module, "Symbol", (PyObject *)symbol_type) : -1;
}
