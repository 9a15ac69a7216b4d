// SPDX-License-Identifier: MIT

package ksymres

import "fmt"

// Symbol is the answer for one address. If that is unknown, only Address is set.
type Symbol struct {
	Address uint64 // as asked
	Offset  uint64
	Size    uint64 // the distance to the next symbol, if HasSize
	Name    string
	Module  string // empty outside modules
	HasSize bool
	BPF     bool // in a BPF program, trampoline or dispatcher
	Guessed bool // likely but not proven; only with Options.Guess
}

// Known tells whether a symbol covers the address.
func (s Symbol) Known() bool { return s.Name != "" }

// String returns what %pS prints. A guess ends in " ?".
func (s Symbol) String() string {
	switch {
	case !s.Known():
		return s.Function()
	case !s.HasSize:
		return fmt.Sprintf("%s+%#x%s", s.Name, s.Offset, s.suffix())
	}
	return fmt.Sprintf("%s+%#x/%#x%s", s.Name, s.Offset, s.Size, s.suffix())
}

// Function returns what %ps prints.
func (s Symbol) Function() string {
	if !s.Known() {
		return fmt.Sprintf("%#x", s.Address)
	}
	return s.Name + s.suffix()
}

func (s Symbol) suffix() (text string) {
	if s.Module != "" {
		text = " [" + s.Module + "]"
	}
	if s.Guessed {
		text += " ?"
	}
	return text
}

// Location is where an address lies in a build, which is the same in every boot.
type Location struct {
	Symbol
	BuildID     string // of the module or the core kernel, in hex; may be empty
	Region      string // "text", "data" and so on; empty if the place is not known
	ImageOffset uint64 // from the start of Region; in the core kernel, from _stext
}

// Entry is one line of /proc/kallsyms.
type Entry struct {
	Address uint64
	Type    string // "T", "t", "D" and so on
	Name    string
	Module  string // empty for the core kernel, "bpf" for a BPF program
}

// Module is a loaded module.
type Module struct {
	Name    string
	BuildID string
	Regions []Region
}

// Region is a part of a module's memory.
type Region struct {
	Name  string
	Start uint64
	Size  uint64 // zero if the source cannot tell
}

// Kernel has empty fields for what the source cannot tell.
type Kernel struct {
	Release   string
	BuildID   string
	BootID    string
	TextStart uint64
	Backend   string // the one that answers now
}
