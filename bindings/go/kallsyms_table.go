// SPDX-License-Identifier: MIT

package ksymres

import (
	"os"
	"sort"
	"strconv"
	"strings"
)

type row struct {
	address uint64
	name    string
	kind    byte
	freed   bool // it may be a name that ftrace has kept of freed init text
	owner   *group
}

// group has the lines of one module, of a label such as "bpf", or of the core.
type group struct {
	listedModule
	rows     []row
	isModule bool
}

// table is one reading of /proc/kallsyms.
type table struct {
	groups   []*group // in the file's order, so the core is first
	extents  [2]extent
	modules  []row // those that %pS can print, by address
	bpf      []row // by address
	bpfSizes bool  // whether %pS prints the length of a program's code
	partial  bool  // it has only the core
}

func (t *table) coreOnly() *table {
	if t == nil {
		return nil
	}
	return &table{groups: t.groups[:1], extents: t.extents, partial: true}
}

func coreLines(text string) string {
	if tab := strings.IndexByte(text, '\t'); tab >= 0 {
		return text[:strings.LastIndexByte(text[:tab], '\n')+1]
	}
	return text
}

func parseRow(line string) (r row, module string) {
	digits, rest, _ := strings.Cut(line, " ")
	if len(rest) < 3 {
		return r, ""
	}
	r.address, _ = strconv.ParseUint(digits, 16, 64)
	r.kind = rest[0]
	r.name, module, _ = strings.Cut(rest[2:], "\t[")
	return r, strings.TrimSuffix(module, "]")
}

// parseTable returns nil if the text shows that a module came and went while it was read. The kernel
// finds each page of the file by counting, so that repeats or skips lines.
func parseTable(text string, listed []listedModule) *table {
	current := &group{rows: make([]row, 0, strings.Count(text, "\n"))}
	t, known := &table{groups: []*group{current}}, map[string]*group{}
	for _, module := range listed {
		known[module.name] = &group{listedModule: module, isModule: true}
	}
	var last *group // of the modules
	for len(text) != 0 {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		r, module := parseRow(line)
		if r.name == "" {
			continue
		}
		if module != current.name {
			if known[module] == nil && (module == "bpf" || strings.HasPrefix(module, "__builtin__")) {
				known[module] = &group{listedModule: listedModule{name: module}}
			}
			next := known[module]
			if next == nil && len(listed) == 0 { // /proc/modules is hidden, so nothing shows that it stays
				continue
			}
			if next == nil || next.rows != nil && next.isModule && r.kind != 'T' {
				return nil
			}
			if current = next; next.rows == nil {
				t.groups = append(t.groups, next)
			} else if next.isModule { // after all the modules come their freed init functions
				current = &group{listedModule: next.listedModule}
			}
			if current.isModule {
				last = current
			}
		}
		r.owner = current
		current.rows = append(current.rows, r)
	}
	if last != nil {
		last.markFreed()
	}
	if !t.index() {
		return nil
	}
	return t
}

// The freed init functions of the last module follow its own lines with nothing in between. They have
// type T, which otherwise only exports have.
func (g *group) markFreed() {
	exported := map[string]bool{}
	for _, r := range g.rows {
		if strings.HasPrefix(r.name, "__ksymtab_") {
			exported[strings.TrimPrefix(r.name, "__ksymtab_")] = true
		}
	}
	for i := len(g.rows) - 1; i >= 0 && g.rows[i].kind == 'T' && !exported[g.rows[i].name]; i-- {
		g.rows[i].freed = true
	}
}

func (t *table) index() bool {
	at := map[string]uint64{}
	for _, r := range t.groups[0].rows {
		switch r.name {
		case "_stext", "_etext", "_end", "_sinittext", "_einittext":
			at[r.name] = r.address
		case "bpf_jit_binary_pack_alloc": // it came with the change of the size
			t.bpfSizes = true
		}
	}
	// Only a kernel that lists its variables has _end.
	t.extents = [2]extent{{at["_stext"], at["_etext"]}, {at["_sinittext"], at["_einittext"]}}
	if at["_end"] != 0 {
		t.extents[0].end = at["_end"]
	}

	for _, g := range t.groups[1:] {
		// A live patch keeps its undefined symbols and those of its init text.
		patch := false
		for _, r := range g.rows {
			patch = patch || r.kind|0x20 == 'u'
		}
		g.settled = g.settled && !patch
		for _, r := range g.rows {
			kind := r.kind | 0x20
			if g.name == "bpf" && !g.isModule {
				r.name = strings.Clone(r.name)
				t.bpf = append(t.bpf, r)
			} else if g.isModule && kind != 'a' && kind != 'u' && !(patch && (kind == 'w' || kind == 'v')) &&
				!isMappingSymbol([]byte(r.name)) {
				t.modules = append(t.modules, r)
			}
		}
	}
	for _, rows := range [][]row{t.modules, t.bpf} {
		sort.SliceStable(rows, func(i, j int) bool { return rows[i].address < rows[j].address })
	}
	for i, r := range t.modules {
		// Lock classes take no room without lockdep, so namesakes share an address.
		for j := i - 1; j >= 0 && t.modules[j].address == r.address; j-- {
			if t.modules[j] == r && !strings.Contains(r.name, "__key") {
				return false
			}
		}
	}
	return true
}

// around returns the first of the last rows at or below the address, and the row above. Either may be nil.
func around(rows []row, address uint64) (below, above *row) {
	i := sort.Search(len(rows), func(i int) bool { return rows[i].address > address })
	if i < len(rows) {
		above = &rows[i]
	}
	for i--; i >= 0 && (below == nil || rows[i].address == below.address); i-- {
		below = &rows[i]
	}
	return below, above
}

// symbol has a name of its own, which does not keep the whole text of the file in memory.
func (r *row) symbol(address uint64) Symbol {
	return Symbol{Name: strings.Clone(r.name), Offset: address - r.address}
}

func (t *table) inCore(address uint64) bool {
	return t.extents[0].contains(address) || t.extents[1].contains(address)
}

func (t *table) findInCore(address uint64) answer {
	below, above := around(t.groups[0].rows, address)
	symbol := below.symbol(address)
	symbol.Size, symbol.HasSize = above.address-below.address, true
	return answer{Symbol: symbol, lifetime: forever}
}

// The regions of modules interleave. So an address is known to be a module's only in the page of one of
// its symbols, or between two that must be in one region.
func (t *table) findInModules(address uint64) (found answer) {
	below, above := around(t.modules, address)
	if below == nil || below.freed {
		return found
	}
	page := uint64(os.Getpagesize())
	kind, module := below.kind|0x20, below.owner
	bounded := above != nil && above.owner == module && above.kind|0x20 == kind && !above.freed &&
		(module.settled && (kind == 't' || kind == 'r' || kind == 'b') || above.address/page == below.address/page)
	if !bounded && address/page != below.address/page {
		return found
	}
	found.Symbol = below.symbol(address)
	found.Module = strings.Clone(module.name)
	if bounded && kind == 't' {
		found.Size, found.HasSize = above.address-below.address, true
	}
	if module.settled {
		found.lifetime = untilChange
		if kind == 't' && module.base != 0 {
			found.region, found.regionOffset = "text", address-module.base
		}
	}
	return found
}

func (g *group) search(q *query) {
	if !q.begin(strings.Clone(g.name)) {
		return
	}
	var name []byte
	for _, r := range g.rows {
		if name = append(name[:0], r.name...); !r.freed {
			q.offer(name, func() (uint64, byte) { return r.address, r.kind })
		}
	}
}
