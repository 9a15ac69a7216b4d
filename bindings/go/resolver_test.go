// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	symbolFile = "../../tests/data/kallsyms.txt"
	vfsRead    = 0xffffffff81000100
	zedRead    = 0xffffffffc0100080
	bpfProgram = 0xffffffffc0500000
)

var ctx = context.Background()

func open(t *testing.T) *Resolver {
	r, err := Open(ctx, &Options{Kallsyms: symbolFile})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func expectError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func signalChild(r *Resolver, signal syscall.Signal) {
	p := r.source.(*program)
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	_ = p.child.command.Process.Signal(signal)
}

// One at a time and in both directions, so that each answer may come from its neighbour's span.
func TestKeptAnswersAreThoseOfTheProgram(t *testing.T) {
	var addresses []uint64
	input := ""
	for _, entry := range must(open(t).Lookup(ctx, "*"))[0] {
		for _, step := range []int64{-1, 0, 1, 2, 0x3f, 0x40, 0x41, 0x3ff, 0x400, 0x1000} {
			addresses = append(addresses, entry.Address+uint64(step))
			input += Symbol{Address: entry.Address + uint64(step)}.String() + "\n"
		}
	}
	for _, format := range []string{"pS", "pB"} {
		command := exec.Command("ksymres", "--kallsyms", symbolFile, "--format", format)
		command.Stdin = strings.NewReader(input)
		output, _ := command.Output()
		want := strings.Split(string(output), "\n")
		for _, backwards := range []bool{false, true} {
			r := open(t)
			resolve := r.Resolve
			if format == "pB" {
				resolve = r.ResolveBacktrace
			}
			for i := range addresses {
				if backwards {
					i = len(addresses) - 1 - i
				}
				expect(t, must(resolve(ctx, addresses[i:i+1]))[0].String(), want[i])
			}
		}
	}
}

func TestANegativeSizeCoversNoNeighbour(t *testing.T) {
	var kept cache
	kept.add(Symbol{Address: zedRead + 4, Offset: 4, Size: 0xffffffffffffff8c, Name: "data"})
	expect(t, []bool{kept.find(zedRead) != nil, kept.find(zedRead+5) != nil}, []bool{true, false})
}

func TestFields(t *testing.T) {
	r := open(t)
	symbols := must(r.Resolve(ctx, []uint64{vfsRead + 0x17, 5, bpfProgram}))
	expect(t, symbols[0], Symbol{vfsRead + 0x17, 0x17, 0x90, "vfs_read", "", true, false, false})
	expect(t, symbols[1], Symbol{Address: 5})
	expect(t, symbols[2].BPF, true)
	expect(t, must(r.Locate(ctx, []uint64{vfsRead + 0x17})), []Location{{symbols[0], "", "text", 0x117}})
	expect(t, must(r.Lookup(ctx, "nothing", "zed:helper")),
		[][]Entry{nil, {{0xffffffffc0100100, "t", "helper", "zed"}}})
	expect(t, must(r.Kernel(ctx)), Kernel{TextStart: 0xffffffff81000000, Backend: "kallsyms"})
	expect(t, len(must(r.Resolve(ctx, nil))), 0)
	expect(t, len(must(r.Lookup(ctx))), 0)
}

func TestMoreAddressesThanOneRequestHolds(t *testing.T) {
	addresses := make([]uint64, addressesPerRequest+1)
	addresses[addressesPerRequest] = zedRead
	expect(t, must(open(t).Resolve(ctx, addresses))[addressesPerRequest].Function(), "zed_read [zed]")
}

func TestBadPatternsLeaveItInStep(t *testing.T) {
	r := open(t)
	for _, pattern := range []string{"", "a b", "a\nmodules", "a\x00"} {
		_, err := r.Lookup(ctx, pattern)
		expectError(t, err, syscall.EINVAL, "")
	}
	expect(t, must(r.Lookup(ctx, "vfs_write"))[0][0].Name, "vfs_write")
}

func TestFailuresToOpen(t *testing.T) {
	_, err := Open(ctx, &Options{Snapshot: "/no/such/file"})
	expectError(t, err, fs.ErrNotExist, "/no/such/file")
	_, err = Open(ctx, &Options{Program: "no-such-ksymres"})
	expectError(t, err, exec.ErrNotFound, "no-such-ksymres")
	_, err = Open(ctx, &Options{Backend: "psychic"})
	expectError(t, err, nil, "psychic")

	program := filepath.Join(t.TempDir(), "dies")
	must(0, os.WriteFile(program, []byte("#!/bin/sh\necho last words >&2\nexit 7\n"), 0o755))
	_, err = Open(ctx, &Options{Program: program})
	expectError(t, err, nil, "last words")
}

func TestClosed(t *testing.T) {
	r := open(t)
	must(r.Resolve(ctx, []uint64{vfsRead}))
	child := r.source.(*program).child.command.Process.Pid
	signalChild(r, syscall.SIGSTOP)
	time.AfterFunc(20*time.Millisecond, func() { r.Close() })
	_, err := r.Modules(ctx)
	expectError(t, err, ErrClosed, "")
	_, err = r.Resolve(ctx, []uint64{vfsRead})
	expectError(t, err, ErrClosed, "")
	for syscall.Kill(child, 0) == nil {
		time.Sleep(time.Millisecond)
	}
}

func TestAnAbandonedReplyReachesNobody(t *testing.T) {
	r := open(t)
	signalChild(r, syscall.SIGSTOP)
	short, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	_, err := r.Resolve(short, []uint64{vfsRead})
	expectError(t, err, context.DeadlineExceeded, "")
	signalChild(r, syscall.SIGCONT)
	expect(t, must(r.Resolve(ctx, []uint64{zedRead}))[0].Name, "zed_read")
}

func TestGoroutinesOutliveTheChild(t *testing.T) {
	r := open(t)
	for round := 0; round < 5; round++ {
		before := must(r.Generation(ctx))
		expect(t, must(r.Generation(ctx)), before)
		var group sync.WaitGroup
		for n := uint64(0); n < 8; n++ {
			group.Add(1)
			go func(offset uint64) {
				defer group.Done()
				own, cancel := context.WithCancel(ctx)
				defer cancel()
				for i := 0; i < 20; i++ {
					s := must(r.Resolve(own, []uint64{vfsRead + offset, zedRead + offset}))
					expect(t, []any{s[0].Name, s[0].Offset, s[1].Name, s[1].Offset},
						[]any{"vfs_read", offset, "zed_read", offset})
				}
			}(n)
		}
		signalChild(r, syscall.SIGKILL)
		group.Wait()
		expect(t, must(r.Generation(ctx)) > before, true)
	}
}
