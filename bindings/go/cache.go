// SPDX-License-Identifier: MIT

package ksymres

// Answers are kept by block. A block is smaller than a page, and so lies within one region of one
// module.
const (
	blockSize = 1024
	maxSpans  = 64      // in a block; only stray addresses, a span each, could make more
	maxBlocks = 1 << 16 // 64 MiB of code
)

// span has the addresses from first to last, which all get one answer apart from its offset.
type span struct {
	first, last uint64
	symbol      *Symbol
}

type cache map[uint64][]span

func (c cache) find(address uint64) *Symbol {
	for _, s := range c[address/blockSize] {
		if address-s.first <= s.last-s.first {
			return s.symbol
		}
	}
	return nil
}

func (c *cache) add(symbol Symbol) {
	if c.find(symbol.Address) != nil {
		return
	}
	if *c == nil || len(*c) >= maxBlocks {
		*c = cache{}
	}
	s := span{symbol.Address - symbol.Offset, symbol.Address, &symbol}
	// A marker such as _etext has a size, but may name nothing past its first byte. The kernel
	// gives a module's last data symbol a negative size, which bounds nothing.
	if symbol.Offset > 0 && symbol.Offset < symbol.Size && symbol.Size < 1<<31 {
		s.last = s.first + symbol.Size - 1
	}
	// The kernel counts the byte after BPF code as part of it, so the first may be a neighbour's.
	if symbol.BPF && symbol.Offset > 0 {
		s.first++
	}
	block := symbol.Address / blockSize
	spans := (*c)[block]
	if len(spans) >= maxSpans {
		spans = spans[1:]
	}
	(*c)[block] = append(spans, s)
}

// copyFrom makes s the answer for an address near the known one.
func (s *Symbol) copyFrom(known *Symbol, address uint64) {
	*s = *known
	s.Address = address
	if known.Name != "" {
		s.Offset += address - known.Address
	}
}
