// SPDX-License-Identifier: GPL-2.0-only
/* A module's symbol table, as /proc/kallsyms lists it once the module has loaded. */

#include <linux/ctype.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "compat.h"
#include "ksymres.h"

static const char *symbol_name(const struct mod_kallsyms *table, unsigned int index)
{
	return table->strtab + table->symtab[index].st_name;
}

/* The kernel cuts long names, and leaves out the symbols that have none. */
static size_t listed_length(const char *name)
{
	return strnlen(name, KSYM_NAME_LEN - 1);
}

/*
 * As in /proc/kallsyms, only mod->syms counts, though most kernels keep GPL-only
 * exports elsewhere. The linker sorts it by name.
 */
static bool is_exported(const struct module *mod, const char *name, unsigned long address)
{
	const struct ksymres_export *exports = (const void *)mod->syms;
	unsigned int low = 0, high = mod->num_syms;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;
		const struct ksymres_export *export = &exports[middle];
		unsigned long exported_name;
		int order;

		if (!within_module_core((unsigned long)(export + 1) - 1, mod))
			return false;
		exported_name = ksymres_export_pointer(&export->name);
		if (!within_module_core(exported_name, mod))
			return false;

		order = strcmp(name, (const char *)exported_name);
		if (!order)
			return ksymres_export_pointer(&export->value) == address;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

void ksymres_measure_symbols(const struct module *mod, u32 *count, u32 *strings_size)
{
	const struct mod_kallsyms *table = &mod->core_kallsyms;
	unsigned int i;

	*count = 0;
	*strings_size = 0;
	for (i = 0; i < table->num_symtab; i++) {
		size_t length = listed_length(symbol_name(table, i));

		if (!length)
			continue;
		*count += 1;
		*strings_size += length + 1;
	}
}

/* The table never changes, so what ksymres_measure_symbols() gave is room enough. */
void ksymres_describe_symbols(const struct module *mod, struct ksymres_symbol_record *zeroed,
			      char *strings)
{
	const struct mod_kallsyms *table = &mod->core_kallsyms;
	struct ksymres_symbol_record *record = zeroed;
	u32 position = 0;
	unsigned int i;

	for (i = 0; i < table->num_symtab; i++) {
		const char *name = symbol_name(table, i);
		size_t length = listed_length(name);
		char type = table->typetab[i];

		if (!length)
			continue;

		record->address = kallsyms_symbol_value(&table->symtab[i]);
		record->type = is_exported(mod, name, record->address) ? toupper(type) :
									 tolower(type);
		record->name = position;
		record++;

		memcpy(strings + position, name, length);
		position += length;
		strings[position++] = '\0';
		cond_resched();
	}
}
