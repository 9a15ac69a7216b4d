// SPDX-License-Identifier: MIT

package ksymres

import (
	"strings"
	"unsafe"
)

// btf finds a few structs in the kernel's type information. The btf package of cilium/ebpf would
// decode every type in older versions, which takes longer than reading /proc/kallsyms.
type btf struct {
	words    []uint32
	names    []byte
	starts   []uint32 // of each type in words, by ID
	byName   map[string]uint32
	wordSize int
	missing  bool // something that was required
}

const (
	btfPointer  = 2
	btfArray    = 3
	btfStruct   = 4
	btfUnion    = 5
	btfEnum     = 6
	btfTypedef  = 8
	btfConst    = 10
	btfVolatile = 9
	btfTypeTag  = 18
)

// How many words follow a type's three: a fixed number, and a number for each item.
var btfExtra = [...]struct{ fixed, each uint32 }{1: {1, 0}, 3: {3, 0}, 4: {0, 3}, 5: {0, 3}, 6: {0, 2},
	13: {0, 2}, 14: {1, 0}, 15: {0, 3}, 17: {1, 0}, 19: {0, 3}}

// parseBTF indexes the structs and enums that have one of those names. The data must be aligned.
func parseBTF(data []byte, wanted ...string) (*btf, error) {
	const headerSize, magic = 24, 0xeb9f
	if len(data) < headerSize || number(data[:2]) != magic {
		return nil, errLayout
	}
	section := func(at int) []byte {
		start := number(data[4:8]) + number(data[at:at+4])
		if end := start + number(data[at+4:at+8]); end <= uint64(len(data)) {
			return data[start:end]
		}
		return nil
	}
	types := section(8)
	b := &btf{names: section(16), starts: make([]uint32, 1, len(types)/16+1), byName: map[string]uint32{}}
	if len(types) == 0 {
		return nil, errLayout
	}
	b.words = unsafe.Slice((*uint32)(unsafe.Pointer(&types[0])), len(types)/4)
	for _, name := range append(wanted, "list_head") {
		b.byName[name] = 0
	}
	for at := uint32(0); int(at)+3 <= len(b.words); {
		kind, count := b.words[at+1]>>24&31, b.words[at+1]&0xffff
		if int(kind) >= len(btfExtra) {
			break // newer kinds come after the types of data
		}
		if kind == btfStruct || kind == btfEnum {
			if id, ok := b.byName[string(b.name(b.words[at]))]; ok && id == 0 {
				b.byName[string(b.name(b.words[at]))] = uint32(len(b.starts))
			}
		}
		b.starts = append(b.starts, at)
		at += 3 + btfExtra[kind].fixed + count*btfExtra[kind].each
	}
	b.wordSize = b.field("list_head").size / 2
	return b, nil
}

func (b *btf) name(offset uint32) []byte { return beforeNUL(b.names[offset:]) }

// underlying skips typedefs and qualifiers.
func (b *btf) underlying(id uint32) (kind uint32, words []uint32) {
	for {
		if int(id) >= len(b.starts) {
			b.missing, id = true, 0
		}
		words = b.words[b.starts[id]:]
		switch kind = words[1] >> 24 & 31; kind {
		case btfTypedef, btfVolatile, btfConst, btfTypeTag:
			id = words[2]
		default:
			return kind, words
		}
	}
}

func (b *btf) sizeOf(id uint32) int {
	kind, words := b.underlying(id)
	switch kind {
	case btfPointer:
		return b.wordSize
	case btfArray:
		return b.sizeOf(words[3]) * int(words[5])
	}
	return int(words[2])
}

// member returns zero as the type if there is none of that name.
func (b *btf) member(id uint32, name string) (memberType uint32, offset int) {
	kind, words := b.underlying(id)
	for i := uint32(0); (kind == btfStruct || kind == btfUnion) && i < words[1]&0xffff; i++ {
		member := words[3+3*i:]
		offset = int(member[2] & 0xffffff / 8)
		if string(b.name(member[0])) == name {
			return member[1], offset
		}
		if member[0] == 0 {
			if inner, within := b.member(member[1], name); inner != 0 {
				return inner, offset + within
			}
		}
	}
	return 0, 0
}

// field is a part of a struct. The zero field is absent, and reads as zero.
type field struct{ offset, size int }

func (f field) in(raw []byte) []byte   { return raw[f.offset:][:f.size] }
func (f field) of(raw []byte) uint64   { return number(f.in(raw)) }
func (f field) moved(offset int) field { return field{f.offset + offset, f.size} }

// optional finds a path such as "module.core_layout.base".
func (b *btf) optional(path string) field {
	names := strings.Split(path, ".")
	id, offset := b.byName[names[0]], 0
	for i := 1; i < len(names) && id != 0; i++ {
		var within int
		id, within = b.member(id, names[i])
		offset += within
	}
	if id == 0 {
		return field{}
	}
	return field{offset, b.sizeOf(id)}
}

func (b *btf) field(path string) field {
	found := b.optional(path)
	b.missing = b.missing || found.size == 0
	return found
}

func (b *btf) enumerator(enum, name string) uint64 {
	if id := b.byName[enum]; id != 0 {
		_, words := b.underlying(id)
		for i := uint32(0); i < words[1]&0xffff; i++ {
			if string(b.name(words[3+2*i])) == name {
				return uint64(words[4+2*i])
			}
		}
	}
	b.missing = true
	return 0
}
