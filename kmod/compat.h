/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Everything that differs between kernels. Stable and vendor kernels backport,
 * so this tests what the headers define and never the version.
 */
#ifndef KSYMRES_COMPAT_H
#define KSYMRES_COMPAT_H

#include <linux/module.h>

#include "ksymres_uapi.h"

#if !defined(CONFIG_KALLSYMS) || !defined(CONFIG_SYSFS) || !defined(CONFIG_NET)
#error "ksymres needs CONFIG_KALLSYMS, CONFIG_SYSFS and CONFIG_NET"
#endif

struct ksymres_region {
	unsigned long start;
	unsigned long size;
};

/* Linux 6.4: "module: replace module_layout with module_memory" */
#ifdef for_each_mod_mem_type

static inline struct ksymres_region ksymres_region_of(const struct module_memory *memory)
{
	return (struct ksymres_region){ (unsigned long)memory->base, memory->size };
}

static inline void ksymres_read_regions(const struct module *mod, struct ksymres_region *regions)
{
	regions[KSYMRES_MEM_TEXT] = ksymres_region_of(&mod->mem[MOD_TEXT]);
	regions[KSYMRES_MEM_DATA] = ksymres_region_of(&mod->mem[MOD_DATA]);
	regions[KSYMRES_MEM_RODATA] = ksymres_region_of(&mod->mem[MOD_RODATA]);
	regions[KSYMRES_MEM_RO_AFTER_INIT] = ksymres_region_of(&mod->mem[MOD_RO_AFTER_INIT]);
	regions[KSYMRES_MEM_INIT_TEXT] = ksymres_region_of(&mod->mem[MOD_INIT_TEXT]);
	regions[KSYMRES_MEM_INIT_DATA] = ksymres_region_of(&mod->mem[MOD_INIT_DATA]);
	regions[KSYMRES_MEM_INIT_RODATA] = ksymres_region_of(&mod->mem[MOD_INIT_RODATA]);
}

#else

static inline struct ksymres_region ksymres_slice(const struct module_layout *layout,
						  unsigned int from, unsigned int to)
{
	return (struct ksymres_region){ (unsigned long)layout->base + from, to - from };
}

/* The "sizes" of a layout are where its parts end. */
static inline void ksymres_read_regions(const struct module *mod, struct ksymres_region *regions)
{
	const struct module_layout *core = &mod->core_layout;
	const struct module_layout *init = &mod->init_layout;
#ifdef CONFIG_ARCH_WANTS_MODULES_DATA_IN_VMALLOC
	const struct module_layout *data = &mod->data_layout;
#else
	const struct module_layout *data = core;
#endif

	regions[KSYMRES_MEM_TEXT] = ksymres_slice(core, 0, core->text_size);
	regions[KSYMRES_MEM_RODATA] = ksymres_slice(data, data->text_size, data->ro_size);
	regions[KSYMRES_MEM_RO_AFTER_INIT] =
		ksymres_slice(data, data->ro_size, data->ro_after_init_size);
	regions[KSYMRES_MEM_DATA] = ksymres_slice(data, data->ro_after_init_size, data->size);
	regions[KSYMRES_MEM_INIT_TEXT] = ksymres_slice(init, 0, init->text_size);
	regions[KSYMRES_MEM_INIT_RODATA] = ksymres_slice(init, init->text_size, init->ro_size);
	regions[KSYMRES_MEM_INIT_DATA] = ksymres_slice(init, init->ro_size, init->size);
}

#endif

/*
 * An entry of mod->syms. Newer kernels keep struct kernel_symbol private to the
 * module loader, so users of this copy must check each pointer that it yields.
 */
#ifdef CONFIG_HAVE_ARCH_PREL32_RELOCATIONS
struct ksymres_export {
	int value, name, namespace;
};

#define ksymres_export_pointer(field)	((unsigned long)offset_to_ptr(field))
#else
struct ksymres_export {
	unsigned long value, name, namespace;
};

#define ksymres_export_pointer(field)	(*(field))
#endif

#endif /* KSYMRES_COMPAT_H */
