// SPDX-License-Identifier: MIT

package ksymres

import "strings"

const longestName = 511 // the kernel cuts the others

// regionLayout is the part of an allocation between two of its sizes.
type regionLayout struct {
	name           string
	base, from, to field
}

type moduleLayout struct {
	whole, link, name, state, table, coreTable field
	symbols, symbolCount, strings, types       field
	exports, exportCount                       field
	export, exportValue, exportName            field
	relativeExports                            bool
	regions                                    []regionLayout
	separateRegions                            bool
	live, unformed                             uint64
}

func readModuleLayout(b *btf) moduleLayout {
	m := moduleLayout{whole: b.field("module"), link: b.field("module.list"), name: b.field("module.name"),
		state: b.field("module.state"), table: b.field("module.kallsyms"),
		coreTable: b.field("module.core_kallsyms"), symbols: b.field("mod_kallsyms.symtab"),
		symbolCount: b.field("mod_kallsyms.num_symtab"), strings: b.field("mod_kallsyms.strtab"),
		types: b.field("mod_kallsyms.typetab"), exports: b.field("module.syms"),
		exportCount: b.field("module.num_syms"), export: b.field("kernel_symbol"),
		live:     b.enumerator("module_state", "MODULE_STATE_LIVE"),
		unformed: b.enumerator("module_state", "MODULE_STATE_UNFORMED")}
	suffix := ""
	if m.relativeExports = b.optional("kernel_symbol.value_offset").size != 0; m.relativeExports {
		suffix = "_offset"
	}
	m.exportValue, m.exportName = b.field("kernel_symbol.value"+suffix), b.field("kernel_symbol.name"+suffix)

	array := b.optional("module.mem")
	if m.separateRegions = array.size != 0; m.separateRegions {
		for _, name := range regionNames[1:] {
			index := int(b.enumerator("mod_mem_type", "MOD_"+strings.ToUpper(name)))
			at := array.offset + index*b.field("module_memory").size
			m.regions = append(m.regions, regionLayout{name, b.field("module_memory.base").moved(at),
				field{}, b.field("module_memory.size").moved(at)})
		}
		return m
	}
	data := "core"
	if b.optional("module.data_layout").size != 0 {
		data = "data"
	}
	for _, r := range [][4]string{{"text", "core", "", "text_size"},
		{"data", data, "ro_after_init_size", "size"}, {"rodata", data, "text_size", "ro_size"},
		{"ro_after_init", data, "ro_size", "ro_after_init_size"}, {"init_text", "init", "", "text_size"},
		{"init_data", "init", "ro_size", "size"}, {"init_rodata", "init", "text_size", "ro_size"}} {
		layout := "module." + r[1] + "_layout."
		region := regionLayout{name: r[0], base: b.field(layout + "base"), to: b.field(layout + r[3])}
		if r[2] != "" {
			region.from = b.field(layout + r[2])
		}
		m.regions = append(m.regions, region)
	}
	return m
}

type moduleCopy struct {
	Module
	table, exports, exportCount uint64
	formed                      bool // until then %pS does not see it

	// The names stay in the kernel, and are read one at a time.
	rows    []moduleRow // nil until an address in it is asked about
	strings uint64
}

type moduleRow struct {
	address            uint64
	nameAt, nameLength uint32
}

func isInit(region string) bool { return strings.HasPrefix(region, "init_") }

func (c *copies) listModules() error {
	if c.settled = c.moduleGuard.address == 0; c.settled {
		return nil
	}
	var err error
	if c.moduleGuard.value, err = c.number(c.moduleGuard.address, 4, guard{}); err != nil {
		return err
	}
	m, state, settled := &c.module, fingerprint(1).with(c.moduleGuard.value), true
	var loaded []*moduleCopy
	err = c.walk(c.symbols["modules"], m.whole, m.link, c.moduleGuard, func(address uint64, raw []byte) {
		module := &moduleCopy{table: m.table.of(raw), exports: m.exports.of(raw),
			exportCount: m.exportCount.of(raw), formed: m.state.of(raw) != m.unformed}
		module.Name = string(beforeNUL(m.name.in(raw)))
		// The loader switches tables just before it drops the init regions.
		complete := module.table == address+uint64(m.coreTable.offset)
		for _, r := range m.regions {
			base, from, to := r.base.of(raw), r.from.of(raw), r.to.of(raw)
			if base != 0 && to > from && !(complete && isInit(r.name)) {
				module.Regions = append(module.Regions, Region{r.name, base + from, to - from})
			}
		}
		settled = settled && complete && m.state.of(raw) == m.live
		state = state.with(module.table).with(m.state.of(raw))
		loaded = append(loaded, module)
	})
	if err != nil {
		return err
	}
	if c.settled = settled; state != c.moduleState {
		c.moduleState, c.loaded = state, loaded
	}
	return nil
}

func (c *copies) modules() []Module {
	modules := []Module{}
	for _, module := range c.loaded {
		if module.formed {
			modules = append(modules, Module{Name: module.Name, Regions: append([]Region{}, module.Regions...)})
		}
	}
	return modules
}

func (m *moduleCopy) regionAt(address uint64) *Region {
	for i := range m.Regions {
		if address-m.Regions[i].Start < m.Regions[i].Size {
			return &m.Regions[i]
		}
	}
	return nil
}

func (c *copies) moduleAt(address uint64) (*moduleCopy, *Region) {
	for _, module := range c.loaded {
		if region := module.regionAt(address); region != nil && module.formed {
			return module, region
		}
	}
	return nil, nil
}

// readNames copies the strings that start from first to last, which lie in one region of the module.
func (c *copies) readNames(module *moduleCopy, first, last uint64) ([]byte, error) {
	region := module.regionAt(first)
	if region == nil || region != module.regionAt(last) {
		return nil, errChanged
	}
	end := last + longestName
	if end > region.Start+region.Size {
		end = region.Start + region.Size
	}
	return c.read(nil, first, end-first, c.moduleGuard)
}

// readTable visits the named symbols of a module, in the kernel's order.
func (c *copies) readTable(module *moduleCopy, visit func(row moduleRow, name []byte, kind byte)) error {
	m := &c.module
	table, err := c.read(nil, module.table, uint64(m.coreTable.size), c.moduleGuard)
	if err != nil {
		return err
	}
	size, nameAt, value := 24, field{0, 4}, field{8, 8} // Elf64_Sym
	if c.wordSize == 4 {
		size, value = 16, field{4, 4}
	}
	count := m.symbolCount.of(table)
	symbols, err := c.read(nil, m.symbols.of(table), count*uint64(size), c.moduleGuard)
	if err != nil {
		return err
	}
	types, err := c.read(nil, m.types.of(table), count, c.moduleGuard)
	if err != nil {
		return err
	}
	var last uint64
	for i := range types {
		if at := nameAt.of(symbols[i*size:]); at > last {
			last = at
		}
	}
	module.strings = m.strings.of(table)
	names, err := c.readNames(module, module.strings, module.strings+last)
	for i := 0; err == nil && i < len(types); i++ {
		at := nameAt.of(symbols[i*size:])
		name := beforeNUL(names[at:])
		if len(name) > longestName {
			name = name[:longestName]
		}
		if len(name) != 0 {
			visit(moduleRow{value.of(symbols[i*size:]), uint32(at), uint32(len(name))}, name, types[i])
		}
	}
	return err
}

// isMappingSymbol tells the markers for disassemblers, which %pS never prints for a module.
func isMappingSymbol(name []byte) bool {
	return name[0] == '$' || len(name) > 1 && name[0] == '.' && name[1] == 'L' ||
		len(name) > 2 && name[0] == 'L' && name[1] == '0' && name[2] <= ' '
}

func (c *copies) findInModule(module *moduleCopy, region *Region, address uint64) (answer, error) {
	if module.rows == nil {
		rows := []moduleRow{}
		err := c.readTable(module, func(row moduleRow, name []byte, _ byte) {
			if !isMappingSymbol(name) {
				rows = append(rows, row)
			}
		})
		if err != nil {
			return answer{}, err
		}
		module.rows = append(make([]moduleRow, 0, len(rows)), rows...)
	}
	best, following := moduleRow{}, ^uint64(0)
	for _, row := range module.rows {
		if row.address <= address && row.address > best.address {
			best = row
		} else if row.address > address && row.address < following {
			following = row.address
		}
	}
	if best.nameLength == 0 || best.address < region.Start && c.module.separateRegions {
		return answer{}, nil
	}
	name, err := c.peek(module.strings+uint64(best.nameAt), int(best.nameLength), c.moduleGuard)
	symbol := Symbol{Name: string(name), Module: module.Name, Offset: address - best.address}

	// The kernel ends a symbol at the next one, or at the end of the module's text even if it is data.
	// Some kernels with separate regions use the symbol's own region, and nothing shows which.
	sizeWithin := func(r *Region) uint64 {
		if r.Start+r.Size < following {
			return r.Start + r.Size - best.address
		}
		return following - best.address
	}
	for i := range module.Regions {
		if r := &module.Regions[i]; strings.HasSuffix(r.Name, "text") && isInit(r.Name) == isInit(region.Name) &&
			(!c.module.separateRegions || sizeWithin(r) == sizeWithin(region)) {
			symbol.Size, symbol.HasSize = sizeWithin(r), true
		}
	}
	return answer{Symbol: symbol, region: region.Name, regionOffset: address - region.Start}, err
}

func (c *copies) searchModule(module *moduleCopy, q *query) error {
	var exports map[uint64][]uint64
	var failed error
	// In /proc/kallsyms a module's symbol has a capital type exactly if it is among the exports.
	isExported := func(address uint64, name []byte) bool {
		if exports == nil && failed == nil {
			exports, failed = c.readExports(module)
		}
		for _, at := range exports[address] {
			if text, err := c.readNames(module, at, at); err != nil {
				failed = err
			} else if string(beforeNUL(text)) == string(name) {
				return true
			}
		}
		return false
	}
	err := c.readTable(module, func(row moduleRow, name []byte, kind byte) {
		q.offer(name, func() (uint64, byte) {
			if lower := kind | 0x20; lower >= 'a' && lower <= 'z' {
				if kind = lower; isExported(row.address, name) {
					kind &^= 0x20
				}
			}
			return row.address, kind
		})
	})
	if err != nil {
		return err
	}
	return failed
}

// readExports returns the addresses of the exports' names, by their values.
func (c *copies) readExports(module *moduleCopy) (map[uint64][]uint64, error) {
	m := &c.module
	raw, err := c.read(nil, module.exports, module.exportCount*uint64(m.export.size), c.moduleGuard)
	pointer := func(f field) uint64 {
		if m.relativeExports {
			return module.exports + uint64(f.offset) + uint64(int32(f.of(raw)))
		}
		return f.of(raw)
	}
	exports := map[uint64][]uint64{}
	for at := 0; at < len(raw); at += m.export.size {
		value := pointer(m.exportValue.moved(at))
		exports[value] = append(exports[value], pointer(m.exportName.moved(at)))
	}
	return exports, err
}
