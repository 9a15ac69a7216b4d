// SPDX-License-Identifier: MIT

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"ksymres.invalid/ksymres"
)

func liveHeap() uint64 {
	var statistics runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&statistics)
	return statistics.HeapAlloc
}

// lookUp returns how many of the names it found.
func lookUp(who string, names []string) int {
	found := map[string]bool{}
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	switch who {
	case "parser":
		for _, symbol := range readTable() {
			if wanted[symbol.name] {
				found[symbol.name] = true
			}
		}
	case "scanner": // keeps no table, and stops as soon as it can
		lines := bufio.NewScanner(must(os.Open("/proc/kallsyms")))
		for len(found) < len(wanted) && lines.Scan() {
			if name, _, _ := bytes.Cut(lines.Bytes()[19:], []byte("\t")); wanted[string(name)] {
				found[string(name)] = true
			}
		}
	default:
		ctx := context.Background()
		for _, entries := range must(must(ksymres.Open(ctx, nil)).Lookup(ctx, names...)) {
			for _, entry := range entries {
				found[entry.Name] = true
			}
		}
	}
	return len(found)
}

// measureAgent is the Go side of tests/bench/go_agent.py, which describes its output.
func measureAgent(who, task string, words []string) {
	if task == "lookup" {
		start := time.Now()
		if lookUp(who, words) != len(words) {
			panic("a name is missing")
		}
		fmt.Println(time.Since(start).Seconds())
		return
	}

	const depth = 16
	addresses := parseAddresses(words)
	heapBefore, start := liveHeap(), time.Now()
	name := open[who]()
	if name(addresses[:depth]) < depth {
		panic("a name is missing")
	}
	first, firstHeap := time.Since(start), liveHeap()-heapBefore

	stacks := len(addresses) / depth
	nameAll := func() {
		for i := 0; i < stacks; i++ {
			name(addresses[i*depth:][:depth])
		}
	}
	allocations := testing.AllocsPerRun(1, nameAll)
	start = time.Now()
	nameAll()
	warm := time.Since(start).Seconds() / float64(stacks)
	fmt.Println(first.Seconds(), firstHeap, warm, liveHeap()-heapBefore, allocations)
	runtime.KeepAlive(name)
}
