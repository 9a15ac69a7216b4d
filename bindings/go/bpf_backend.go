// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"strconv"
	"strings"
	"syscall"
)

var errLayout = &Error{syscall.ENOTSUP, "the kernel's tables are not laid out as expected"}

type extent struct{ start, end uint64 }

func (e extent) contains(address uint64) bool { return e.start <= address && address < e.end }

// bpfBackend has the kernel name the core's addresses, and names all others from copies of the
// kernel's tables. Where those cannot be read, it uses /proc/kallsyms.
type bpfBackend struct {
	file     *kallsyms
	programs *bpfPrograms
	symbols  map[string]uint64
	core     [2]extent
	copied   *copies
	triedBTF bool
}

// All are looked up at the start, since the process may drop its privileges.
var neededSymbols = []string{"_stext", "_etext", "_sinittext", "_einittext", "_end", "init_task",
	"__start_BTF", "__stop_BTF", "vmcoreinfo_data", "modules", "mod_tree", "bpf_tree", "bpf_kallsyms",
	"bpf_jit_harden", "bpf_jit_kallsyms", "register_module_notifier"}

func openBPF(file *kallsyms) (backend, error) {
	if !hasCapSyslog() {
		return nil, accessDenied()
	}
	programs, err := loadBPFPrograms()
	if err != nil {
		return nil, err
	}
	at := map[string]uint64{}
	for _, name := range neededSymbols {
		if at[name], err = programs.addressOf(name); err == nil && at["_stext"] == 0 {
			err = &Error{syscall.ENOENT, "eBPF cannot find the kernel's text"}
		}
		if err != nil {
			programs.close()
			return nil, err
		}
	}
	b := &bpfBackend{file: file, programs: programs, symbols: at}
	b.core = [2]extent{{at["_stext"], at["_etext"]}, {at["_sinittext"], at["_einittext"]}}
	// A name that the core lacks is looked for among the modules, so _end is the core's only if the
	// core lists its variables.
	if image := (extent{at["_stext"], at["_end"]}); image.contains(at["init_task"]) {
		b.core[0] = image
	} else {
		b.triedBTF = true
	}
	return b, nil
}

func (b *bpfBackend) close() {
	b.programs.close()
	b.file.close()
}

// copies returns nil if the kernel's memory or its types cannot be read.
func (b *bpfBackend) copies() *copies {
	if !b.triedBTF && b.programs.reader != nil {
		b.copied, _ = openCopies(b.programs, b.symbols)
	}
	b.triedBTF = true
	return b.copied
}

func (b *bpfBackend) textStart() (uint64, error) { return b.symbols["_stext"], nil }

func (b *bpfBackend) inCore(address uint64) bool {
	return b.core[0].contains(address) || b.core[1].contains(address)
}

func (b *bpfBackend) refresh() (fingerprint, error) {
	if b.copies() == nil {
		return b.file.refresh()
	}
	return b.copied.refresh()
}

func (b *bpfBackend) bpfState() (fingerprint, bool) {
	if b.copies() == nil {
		return b.file.bpfState()
	}
	return 0, true
}

func (b *bpfBackend) find(ctx context.Context, address uint64) (answer, error) {
	if b.inCore(address) {
		text, err := b.programs.format(address)
		return answer{Symbol: parseCoreSymbol(text), lifetime: forever}, err
	}
	if b.copies() == nil {
		return b.file.find(ctx, address)
	}
	return b.copied.find(address)
}

// parseCoreSymbol reads NAME+0xOFFSET/0xSIZE, and ignores whatever follows a space.
func parseCoreSymbol(text string) Symbol {
	text, _, _ = strings.Cut(text, " ")
	name, numbers, _ := strings.Cut(text, "+0x")
	offsetText, sizeText, _ := strings.Cut(numbers, "/0x")
	offset, badOffset := strconv.ParseUint(offsetText, 16, 64)
	size, badSize := strconv.ParseUint(sizeText, 16, 64)
	if badOffset != nil || badSize != nil {
		return Symbol{}
	}
	return Symbol{Name: name, Offset: offset, Size: size, HasSize: true}
}

func (b *bpfBackend) modules() ([]Module, error) {
	if b.copies() == nil {
		return b.file.modules()
	}
	return b.copied.modules(), nil
}

func (b *bpfBackend) search(ctx context.Context, q *query) error {
	if b.copies() == nil {
		return b.file.search(ctx, q)
	}
	// The modules come first, since a change among them would waste the longer search of the core.
	loaded := q.clone()
	if err := b.copied.search(loaded); err != nil {
		return err
	}
	if core := q.clone(); !core.begin("") || b.copied.searchCore(core) == nil {
		q.take(core)
	} else if err := b.file.searchCore(ctx, q); err != nil {
		return err
	}
	q.take(loaded)
	return nil
}
