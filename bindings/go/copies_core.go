// SPDX-License-Identifier: MIT

package ksymres

import (
	"strconv"
	"strings"
)

// locateTables returns the SYMBOL(kallsyms_*) lines of the kernel's VMCOREINFO, without that prefix.
func (c *copies) locateTables() (map[string]uint64, error) {
	pointer, err := c.number(c.symbols["vmcoreinfo_data"], c.wordSize, guard{})
	if err != nil {
		return nil, err
	}
	text, err := c.peek(pointer, 4096, guard{})
	places := map[string]uint64{}
	for _, line := range strings.Split(string(beforeNUL(text)), "\n") {
		if name, value, ok := strings.Cut(line, ")="); ok && strings.HasPrefix(name, "SYMBOL(kallsyms_") {
			places[strings.TrimPrefix(name, "SYMBOL(kallsyms_")], _ = strconv.ParseUint(value, 16, 64)
		}
	}
	return places, err
}

// addressDecoder chooses among the three encodings of the kernel's offsets.
func (c *copies) addressDecoder(at map[string]uint64, offsets []byte) (func(int) uint64, error) {
	offset := func(i int) uint64 { return uint64(int32(number(offsets[4*i:][:4]))) }
	if at["relative_base"] == 0 {
		return func(i int) uint64 { return at["offsets"] + 4*uint64(i) + offset(i) }, nil
	}
	base, err := c.number(at["relative_base"], c.wordSize, guard{})
	// With KALLSYMS_ABSOLUTE_PERCPU, addresses count down from -1, after the per-CPU offsets.
	absolutePerCPU := c.wordSize == 8 && int64(offset(len(offsets)/4-1)) < 0
	return func(i int) uint64 {
		if !absolutePerCPU {
			return base + uint64(uint32(offset(i)))
		} else if int64(offset(i)) < 0 {
			return base - 1 - offset(i)
		}
		return offset(i)
	}, err
}

// searchCore unpacks the core's own table of names. After an error the query's matches are worthless.
func (c *copies) searchCore(q *query) error {
	at, err := c.locateTables()
	if err != nil {
		return err
	}
	count, err := c.number(at["num_syms"], 4, guard{})
	if err != nil {
		return err
	}
	// However the other arrays have moved, the names, the tokens and their index have kept their order.
	const indexSize = 2 * 256
	if at["token_table"] < at["names"] || at["token_index"] < at["token_table"] {
		return errLayout
	}
	return c.withCopy(at["offsets"], at["offsets"]+4*count, func(offsets []byte) error {
		addressAt, err := c.addressDecoder(at, offsets)
		if err != nil {
			return err
		}
		return c.withCopy(at["names"], at["token_index"]+indexSize, func(packed []byte) error {
			table, index := packed[at["token_table"]-at["names"]:], packed[len(packed)-indexSize:]
			var tokens [256][]byte
			for i := range tokens {
				start := number(index[2*i:][:2])
				if start > uint64(len(table)) {
					return errLayout
				}
				tokens[i] = beforeNUL(table[start:])
			}
			return c.searchPacked(q, packed, &tokens, int(count), addressAt)
		})
	})
}

func (c *copies) searchPacked(q *query, names []byte, tokens *[256][]byte, count int,
	addressAt func(int) uint64) error {
	// Nearly every token is short, and a copy of a fixed size takes one instruction.
	const short, longestText = 16, 1024
	var padded [256][short]byte
	for i, token := range tokens {
		copy(padded[i][:], token)
	}
	var text [longestText + short]byte
	agreed := 0
	for i := 0; i < count && len(names) > 2; i++ {
		length, start := int(names[0]), 1
		if length >= 0x80 {
			length, start = length&0x7f|int(names[1])<<7, 2
		}
		if start+length > len(names) {
			return errLayout
		}
		end := 0
		for _, token := range names[start:][:length] {
			size := len(tokens[token])
			if end+size > longestText {
				return errLayout
			} else if size <= short {
				*(*[short]byte)(text[end:]) = padded[token]
			} else {
				copy(text[end:], tokens[token])
			}
			end += size
		}
		if names = names[start+length:]; end < 2 {
			continue
		}
		name := text[1:end] // after the type
		if (string(name) == "_stext" || string(name) == "_end") && addressAt(i) == c.symbols[string(name)] {
			agreed++
		}
		q.offer(name, func() (uint64, byte) { return addressAt(i), text[0] })
	}
	// The table was read rightly only if it agrees with the kernel about both its ends.
	if agreed != 2 {
		return errLayout
	}
	return nil
}
