// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// Only the host's own refusal is a reason to skip.
func openHost(t *testing.T, options Options) *Resolver {
	if os.Geteuid() != 0 || !hasCapSyslog() {
		t.Skip("needs root")
	}
	loadProgram(t, "permitted").Close()
	r := must(Open(ctx, &options))
	t.Cleanup(func() { r.Close() })
	return r
}

func loadProgram(t *testing.T, name string) *ebpf.Program {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: name, Type: ebpf.SocketFilter, License: "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()}})
	if errors.Is(err, fs.ErrPermission) {
		t.Skip("may not load BPF programs")
	}
	return must(program, err)
}

func TestTheCoreIsAsTheProgramHasIt(t *testing.T) {
	program := openHost(t, Options{Program: "ksymres"})
	patterns := []string{"vfs_read", "vmlinux:vfs_*", "vmlinux:[!a-u]?s_[[:alpha:]]ead", "nothing", "init_task",
		"vmlinux:vfs\\_write", "[", "vmlinux:*.cold", "no-module:vfs_read", "_stext"}
	entries := must(program.Lookup(ctx, patterns...))
	addresses := []uint64{0, 5, ^uint64(0)}
	for i := 0; i < 2000; i++ {
		addresses = append(addresses, entries[9][0].Address+uint64(rand.Intn(8<<20)))
	}
	for _, backend := range []string{"bpf", "kallsyms"} {
		r := openHost(t, Options{Backend: backend})
		expect(t, must(r.Lookup(ctx, patterns...)), entries)
		var group sync.WaitGroup
		for n := 0; n < 4; n++ {
			group.Add(1)
			go func() {
				defer group.Done()
				expect(t, must(r.Resolve(ctx, addresses)), must(program.Resolve(ctx, addresses)))
				expect(t, must(r.ResolveBacktrace(ctx, addresses)), must(program.ResolveBacktrace(ctx, addresses)))
			}()
		}
		group.Wait()
		expect(t, must(r.Locate(ctx, addresses[:9])), must(program.Locate(ctx, addresses[:9])))
		kernel := must(program.Kernel(ctx))
		kernel.Backend = backend
		expect(t, must(r.Kernel(ctx)), kernel)

		r.Close()
		_, err := r.Resolve(ctx, addresses)
		expectError(t, err, ErrClosed, "")
	}
}

func TestBPFCodeIsNamedOnlyWhileAndWhereItIs(t *testing.T) {
	for _, backend := range []string{"bpf", "kallsyms"} {
		r := openHost(t, Options{Backend: backend})
		before, name := must(r.Generation(ctx)), fmt.Sprint("go_", os.Getpid())
		program := loadProgram(t, name)
		expect(t, must(r.Generation(ctx)) != before, true)
		entry := must(r.Lookup(ctx, "bpf:bpf_prog_*_"+name))[0][0]
		size := must(r.Resolve(ctx, []uint64{entry.Address}))[0].Size
		stack := []uint64{entry.Address + 1, entry.Address + size, entry.Address + size + 1}
		symbols := must(r.Resolve(ctx, stack))
		expect(t, symbols[0], Symbol{stack[0], 1, size, entry.Name, "", true, true, false})
		expect(t, []string{symbols[1].Name, symbols[2].Name}, []string{entry.Name, ""})

		program.Close()
		for strings.Contains(string(must(os.ReadFile("/proc/kallsyms"))), entry.Name) {
		}
		expect(t, must(r.Resolve(ctx, stack))[0].Name != entry.Name, true)
	}
}

func TestGenerationMovesForAProgramThatCameAndWent(t *testing.T) {
	for _, backend := range []string{"bpf", "kallsyms"} {
		r := openHost(t, Options{Backend: backend})
		before, name := must(r.Generation(ctx)), fmt.Sprint("gone_", os.Getpid())
		program := loadProgram(t, name)
		entry := must(r.Lookup(ctx, "bpf:bpf_prog_*_"+name))[0][0]
		expect(t, must(r.Resolve(ctx, []uint64{entry.Address + 1}))[0].Name, entry.Name)
		program.Close()
		for strings.Contains(string(must(os.ReadFile("/proc/kallsyms"))), entry.Name) {
		}
		expect(t, must(r.Generation(ctx)) != before, true)
	}
}

func TestShortDeadlinesStillFinishAReading(t *testing.T) {
	r := openHost(t, Options{Backend: "kallsyms"})
	start := must(r.Kernel(ctx)).TextStart
	for {
		short, cancel := context.WithTimeout(ctx, 2*time.Millisecond)
		symbols, err := r.Resolve(short, []uint64{start + 0x10000})
		cancel()
		if err == nil {
			expect(t, symbols, must(openHost(t, Options{}).Resolve(ctx, []uint64{start + 0x10000})))
			return
		}
		expectError(t, err, context.DeadlineExceeded, "")
	}
}

func TestGuesses(t *testing.T) {
	inside := []uint64{bpfProgram + 4}
	expect(t, must(open(t).Resolve(ctx, inside))[0].Known(), false)
	r := must(Open(ctx, &Options{Kallsyms: symbolFile, Guess: true}))
	defer r.Close()
	symbol := must(r.Resolve(ctx, inside))[0]
	expect(t, []bool{symbol.Guessed, strings.HasSuffix(symbol.String(), "+0x4 ?")}, []bool{true, true})
	expect(t, must(r.Resolve(ctx, []uint64{bpfProgram}))[0].Guessed, false)
	_, err := r.Probes(ctx, "vfs_read")
	expectError(t, err, syscall.EINVAL, "running kernel")
}

const coreText = "1000 T _stext\n1100 T vfs_read\n1200 T _etext\n"

func TestOnlyWhatTheFileProvesIsAModules(t *testing.T) {
	page := uint64(os.Getpagesize())
	line := func(pages, offset uint64, rest string) string { return fmt.Sprintf("%x %s\n", pages*page+offset, rest) }
	table := parseTable(coreText+
		line(16, 0, "t first\t[a]")+line(16, 0, "t alias\t[a]")+line(16, 8, "t $x\t[a]")+line(18, 0, "t last\t[a]")+
		line(30, 0, "d data\t[a]")+line(20, 0, "t only\t[b]")+line(24, 0, "T b_init\t[b]")+
		line(26, 0, "T a_init\t[a]")+line(40, 0, "t trampoline\t[__builtin__ftrace]"),
		[]listedModule{{"a", 16 * page, true}, {"b", 20 * page, true}})
	for address, want := range map[uint64]string{
		16*page + 9: fmt.Sprintf("first+0x9/%#x [a]", 2*page), 18*page + 1: "last+0x1 [a]",
		30*page + 1: "data+0x1 [a]", 20 * page: "only+0x0 [b]",
		19 * page: "0x0", 21 * page: "0x0", 24 * page: "0x0", 26 * page: "0x0", 40 * page: "0x0"} {
		expect(t, table.findInModules(address).String(), want)
	}
}

func TestATornReadingIsRefused(t *testing.T) {
	listed := []listedModule{{name: "a"}, {name: "b"}}
	for _, text := range []string{"9000 t f\t[visitor]\n", "9000 t f\t[a]\n9000 t f\t[a]\n",
		"9000 t f\t[a]\na000 t g\t[b]\n9010 t h\t[a]\n"} {
		expect(t, parseTable(coreText+text, listed) == nil, true)
	}
}

func TestTheDevicesStructsAreThoseOfTheHeader(t *testing.T) {
	baseline := must(os.ReadFile("../../tests/abi/uapi.baseline"))
	for name, size := range map[string]uintptr{"ioc_info": unsafe.Sizeof(iocInfo{}),
		"answer": unsafe.Sizeof(iocAnswer{}), "ioc_resolve": unsafe.Sizeof(iocResolve{}),
		"module_record": unsafe.Sizeof(iocModuleRecord{}), "ioc_modules": unsafe.Sizeof(iocModules{})} {
		if !strings.Contains(string(baseline), fmt.Sprintf("size of ksymres_%s: %d\n", name, size)) {
			t.Errorf("struct ksymres_%s does not have %d bytes", name, size)
		}
	}
}

func TestProbes(t *testing.T) {
	r := openHost(t, Options{})
	probes := must(r.Probes(ctx, "vfs_read", "no_such_function", "vfs_read"))
	found := probes[0][0]
	expect(t, []any{found.Address, found.Name, found.Module, found.CloneOf, found.Unique},
		[]any{must(r.Lookup(ctx, "vfs_read"))[0][0].Address, "vfs_read", "", "", true})
	expect(t, found.Reason == "", found.Kprobe == VerdictYes && found.KprobeMulti == VerdictYes &&
		found.Fentry == VerdictYes)
	expect(t, probes[2], probes[0])

	complaint, _ := exec.Command("ksymres", "probes", "no_such_function").CombinedOutput()
	reason := strings.TrimPrefix(strings.TrimSpace(string(complaint)), "ksymres: 'no_such_function': ")
	expect(t, probes[1], []Probe{{Reason: reason}})
}
