// SPDX-License-Identifier: MIT

// Client answers the requests of tests/guest/test_bindings.py. A second argument asks for guesses.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ksymres.invalid/ksymres"
)

func must[T any](value T, err error) T {
	if err != nil {
		fmt.Printf("denied=%t %v\n", errors.Is(err, fs.ErrPermission), err)
		os.Exit(1)
	}
	return value
}

func addressesIn(words []string) (addresses []uint64) {
	for _, word := range words {
		addresses = append(addresses, must(strconv.ParseUint(word, 16, 64)))
	}
	return addresses
}

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	resolver := must(ksymres.Open(ctx, &ksymres.Options{Backend: os.Args[1], Guess: len(os.Args) > 2}))
	requests := bufio.NewScanner(os.Stdin)
	requests.Buffer(nil, 1<<24)
	for requests.Scan() {
		words := strings.Fields(requests.Text())
		var answers []string
		switch words[0] {
		case "generation":
			answers = append(answers, fmt.Sprint(must(resolver.Generation(ctx))))
		case "backend":
			answers = append(answers, must(resolver.Kernel(ctx)).Backend)
		case "become": // a user with no privilege
			must(0, syscall.Setuid(65534))
		case "lines": // of /proc/kallsyms
			for _, entries := range must(resolver.Lookup(ctx, words[1:]...)) {
				for _, e := range entries {
					answers = append(answers, fmt.Sprintf("%016x %s %s %s", e.Address, e.Type, e.Name, e.Module))
				}
			}
		case "locate":
			for _, l := range must(resolver.Locate(ctx, addressesIn(words[1:]))) {
				answers = append(answers, fmt.Sprintf("%s %s %d", l.BuildID, l.Region, l.ImageOffset))
			}
		case "allocations": // for a stack that was seen before
			stack := addressesIn(words[1:])
			symbols := must(resolver.ResolveBacktrace(ctx, stack))
			answers = append(answers, fmt.Sprint(testing.AllocsPerRun(20, func() {
				must(resolver.AppendBacktrace(ctx, symbols[:0], stack))
			})))
		case "probes":
			for _, probes := range must(resolver.Probes(ctx, words[1:]...)) {
				for _, p := range probes {
					answers = append(answers, fmt.Sprintf("%x %s %s %s %s [%d, %d, %d] %t", p.Address, p.Name,
						p.Module, p.CloneOf, p.Target, p.Kprobe, p.KprobeMulti, p.Fentry, p.Unique))
				}
			}
		case "modules":
			for _, module := range must(resolver.Modules(ctx)) {
				answers = append(answers, module.Name)
			}
		case "lookup":
			for _, entry := range must(resolver.Lookup(ctx, words[1]))[0] {
				answers = append(answers, fmt.Sprintf("%x", entry.Address))
			}
		default:
			resolve, text := resolver.Resolve, ksymres.Symbol.String
			if words[0] == "B" {
				resolve = resolver.ResolveBacktrace
			} else if words[0] == "s" {
				text = ksymres.Symbol.Function
			}
			for _, symbol := range must(resolve(ctx, addressesIn(words[1:]))) {
				answers = append(answers, text(symbol))
			}
		}
		fmt.Println(strings.Join(answers, "\t"))
	}
}
