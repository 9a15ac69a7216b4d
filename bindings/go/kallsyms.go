// SPDX-License-Identifier: MIT

package ksymres

import (
	"bufio"
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// kallsyms answers from a copy of /proc/kallsyms, which it reads again when that is out of date.
type kallsyms struct {
	gate    *gate
	file    *os.File // the kernel decides at open whether it shows addresses
	failure error    // of that open
	guess   bool
	start   uint64
	list    moduleList
	listed  bool // the list was read in this call

	table      *table
	tableState fingerprint
	programs   map[uint32][]extent // the functions of those loaded since the reading began; nil for the others
	programAt  map[uint64]bpfFunction
	skipped    map[uint32]bool // the programs that the reading lacks
	lister     *functionLister

	// A reading that was interrupted goes on with the next call, or short deadlines would never see its end.
	text []byte
}

type bpfFunction struct {
	id  uint32
	end uint64
}

func openKallsyms(g *gate, guess bool) *kallsyms {
	k := &kallsyms{gate: g, guess: guess}
	k.list.open()
	// Under `ksymres run` this is a link, and opening it would give a copy that never changes.
	path, err := filepath.EvalSymlinks("/proc/kallsyms")
	if err == nil {
		k.file, err = os.Open(path)
	}
	if err != nil {
		k.failure = failure("cannot open /proc/kallsyms", err)
	}
	return k
}

func (k *kallsyms) close() {
	k.file.Close()
	k.list.close()
}

func (k *kallsyms) textStart() (uint64, error) {
	if k.start != 0 || k.failure != nil {
		return k.start, k.failure
	}
	for lines := bufio.NewScanner(io.NewSectionReader(k.file, 0, math.MaxInt64)); lines.Scan(); {
		if r, _ := parseRow(lines.Text()); r.name == "_stext" {
			if k.start = r.address; k.start == 0 {
				return 0, accessDenied()
			}
			return k.start, nil
		}
	}
	return 0, &Error{syscall.ENODATA, "/proc/kallsyms has no _stext; a container may be masking it"}
}

func (k *kallsyms) refresh() (fingerprint, error) {
	k.listed = false
	err := k.list.refresh()
	return k.list.state, err
}

// Without the right to list programs, no BPF code is named, so its changes do not matter.
func (k *kallsyms) bpfState() (fingerprint, bool) {
	state, _ := bpfObjectState()
	return state, true
}

// relist also sees a module that is still loading, which has sent no uevent yet.
func (k *kallsyms) relist() error {
	if k.listed {
		return nil
	}
	before := k.list.state
	err := k.list.read()
	if k.listed = err == nil; k.listed && k.list.state != before {
		return errChanged
	}
	return err
}

func (k *kallsyms) inCore(address uint64) bool { return k.table != nil && k.table.inCore(address) }

func (k *kallsyms) read(ctx context.Context) error {
	if _, err := k.textStart(); err != nil {
		return err
	}
	if k.text == nil || k.tableState != k.list.state {
		k.text, k.tableState = make([]byte, 0, 8<<20), k.list.state
		k.listPrograms()
	}
	k.table = k.table.coreOnly()
	for page := make([]byte, os.Getpagesize()); ; {
		if err := k.gate.interruption(ctx); err != nil {
			return err
		}
		size, err := k.file.ReadAt(page, int64(len(k.text)))
		if k.text = append(k.text, page[:size]...); err == io.EOF {
			break
		} else if err != nil {
			return failure("cannot read /proc/kallsyms", err)
		}
	}
	text, modules := string(k.text), k.list.modules
	k.text, k.listed = nil, false
	err := k.relist()
	if err == nil {
		if t := parseTable(text, modules); t != nil {
			k.table = t
			k.forgetSkippedPrograms()
			return nil
		}
		err = errChanged
	}
	if k.table == nil { // the core's lines come first, and no change can disturb them
		k.table = parseTable(coreLines(text), nil).coreOnly()
	}
	return err
}

// When a program goes during a reading, the kernel skips the line of another. That one counts as new,
// but only once, since the file may be hiding it.
func (k *kallsyms) forgetSkippedPrograms() {
	before := k.skipped
	k.skipped = map[uint32]bool{}
	for start, function := range k.programAt {
		if below, _ := around(k.table.bpf, start); below == nil || below.address != start {
			if k.skipped[function.id] = true; !before[function.id] {
				delete(k.programs, function.id)
			}
		}
	}
}

func (k *kallsyms) listPrograms() {
	k.programs, k.programAt = map[uint32][]extent{}, map[uint64]bpfFunction{}
	ids, _ := listBPFObjects(unix.BPF_PROG_GET_NEXT_ID)
	for _, id := range ids {
		for _, function := range k.functionsOf(id) {
			k.programAt[function.start] = bpfFunction{id, function.end}
		}
		k.programs[id] = nil
	}
}

func (k *kallsyms) functionsOf(id uint32) []extent {
	if k.lister == nil {
		k.lister = new(functionLister)
	}
	return k.lister.functions(id)
}

func (k *kallsyms) keepCurrent(ctx context.Context) error {
	if k.table == nil || k.table.partial || k.tableState != k.list.state {
		return k.read(ctx)
	}
	return nil
}

func (k *kallsyms) find(ctx context.Context, address uint64) (answer, error) {
	if k.inCore(address) {
		return k.table.findInCore(address), nil
	}
	if err := k.keepCurrent(ctx); err != nil {
		return answer{}, err
	}
	if k.inCore(address) {
		return k.table.findInCore(address), nil
	}
	if found := k.table.findInModules(address); found.Known() {
		return found, nil
	}
	if symbol := k.findBPF(address); symbol.Known() {
		return answer{Symbol: symbol}, nil
	}
	if err := k.relist(); err != nil {
		return answer{}, err
	}
	if k.isInNewProgram(address) {
		if err := k.read(ctx); err != nil {
			return answer{}, err
		}
		return answer{Symbol: k.findBPF(address)}, nil
	}
	const longestGuess = 64 << 10
	if below, _ := around(k.table.bpf, address); k.guess && below != nil && address-below.address < longestGuess {
		symbol := below.symbol(address)
		symbol.BPF, symbol.Guessed = true, true
		return answer{Symbol: symbol}, nil
	}
	return answer{}, nil
}

// The file gives no lengths, and code with no name lies between programs. So only what bpf() reports
// of a program that is still loaded is known.
func (k *kallsyms) findBPF(address uint64) Symbol {
	below, _ := around(k.table.bpf, address)
	if below == nil {
		return Symbol{}
	}
	// The kernel counts the byte after the code too.
	function := k.programAt[below.address]
	if address > function.end || !bpfProgramExists(function.id) {
		return Symbol{}
	}
	symbol := Symbol{Name: below.name, Offset: address - below.address, BPF: true}
	if k.table.bpfSizes {
		symbol.Size, symbol.HasSize = function.end-below.address, true
	}
	return symbol
}

func (k *kallsyms) isInNewProgram(address uint64) bool {
	ids, _ := listBPFObjects(unix.BPF_PROG_GET_NEXT_ID)
	if len(k.programs) > 2*len(ids) { // most have gone
		kept := map[uint32][]extent{}
		for _, id := range ids {
			if functions, seen := k.programs[id]; seen {
				kept[id] = functions
			}
		}
		k.programs = kept
	}
	for _, id := range ids {
		functions, seen := k.programs[id]
		if !seen {
			functions = k.functionsOf(id)
			k.programs[id] = functions
		}
		for _, function := range functions {
			if function.start <= address && address <= function.end {
				return true
			}
		}
	}
	return false
}

func (k *kallsyms) searchCore(ctx context.Context, q *query) error {
	if k.table == nil {
		if err := k.read(ctx); k.table == nil {
			return err
		}
	}
	k.table.groups[0].search(q)
	return nil
}

func (k *kallsyms) search(ctx context.Context, q *query) error {
	err := k.relist()
	// Nothing shows that the lines of BPF code, ftrace trampolines and kprobe pages are still true.
	reread := q.begin("bpf")
	if err == nil && reread {
		err = k.read(ctx)
	} else if err == nil {
		err = k.keepCurrent(ctx)
	}
	for i := 0; err == nil && i < len(k.table.groups); i++ {
		if reread || !strings.HasPrefix(k.table.groups[i].name, "__builtin__") {
			k.table.groups[i].search(q)
		}
	}
	return err
}

func (k *kallsyms) modules() ([]Module, error) {
	err := k.relist()
	modules := make([]Module, len(k.list.modules))
	for i, module := range k.list.modules {
		if modules[i].Name = module.name; module.base != 0 {
			modules[i].Regions = []Region{{Name: "text", Start: module.base}}
		}
	}
	return modules, err
}
