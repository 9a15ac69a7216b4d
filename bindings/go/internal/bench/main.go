// SPDX-License-Identifier: MIT

// Bench is the Go side of tests/bench/bindings.py, which describes its arguments and output.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"sort"
	"strconv"
	"strings"
	"time"

	"ksymres.invalid/ksymres"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type named struct {
	name   string
	number uint64
}

func readTable() (table []named) {
	for lines := bufio.NewScanner(must(os.Open("/proc/kallsyms"))); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		table = append(table, named{fields[2], must(strconv.ParseUint(fields[0], 16, 64))})
	}
	sort.Slice(table, func(i, j int) bool { return table[i].number < table[j].number })
	return table
}

// Each of these returns a function that names a batch, and adds up the lengths of the names.
func withParser() func([]uint64) int {
	table := readTable()
	var symbols []named
	return func(addresses []uint64) (length int) {
		symbols = symbols[:0]
		for _, address := range addresses {
			if n := sort.Search(len(table), func(n int) bool { return table[n].number > address }); n > 0 {
				symbols = append(symbols, named{table[n-1].name, address - table[n-1].number})
			}
		}
		for i := range symbols {
			length += len(symbols[i].name)
		}
		return length
	}
}

func withKsymres() func([]uint64) int {
	resolver := must(ksymres.Open(context.Background(), nil))
	var symbols []ksymres.Symbol
	return func(addresses []uint64) (length int) {
		symbols = must(resolver.AppendSymbols(context.Background(), symbols[:0], addresses))
		for i := range symbols {
			length += len(symbols[i].Name)
		}
		return length
	}
}

var open = map[string]func() func([]uint64) int{"parser": withParser, "ksymres": withKsymres}

func parseAddresses(words []string) (addresses []uint64) {
	for _, word := range words {
		addresses = append(addresses, must(strconv.ParseUint(word, 16, 64)))
	}
	return addresses
}

func report(value any) {
	fmt.Println(value)
	must(os.Stdin.Read(make([]byte, 1)))
}

func main() {
	if os.Args[1] == "agent" {
		measureAgent(os.Args[2], os.Args[3], os.Args[4:])
		return
	}
	addresses := parseAddresses(os.Args[2:])
	report(0)

	start := time.Now()
	name := open[os.Args[1]]()
	if name(addresses[:1]) == 0 {
		panic("no name")
	}
	report(time.Since(start).Seconds())

	name(addresses)
	const batches = 1024
	start = time.Now()
	for i := 0; i < batches; i++ {
		name(addresses[i*256%len(addresses):][:256])
	}
	report(time.Since(start).Seconds() / batches)
}
