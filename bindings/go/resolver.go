// SPDX-License-Identifier: MIT

// Package ksymres names Linux kernel addresses exactly as the kernel's %pS does.
//
// It asks the running kernel from within your process, through /dev/ksymres, eBPF or
// /proc/kallsyms, and needs neither cgo nor any other file. Only saved files, the netlink backend
// and Probes need the ksymres program.
//
// Goroutines may share a Resolver. A call whose context ends returns promptly.
package ksymres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
)

// ErrClosed is returned by calls on a closed Resolver.
var ErrClosed = errors.New("ksymres: the resolver is closed")

// Error is a refusal from ksymres. errors.Is matches it with fs.ErrPermission and the like.
type Error struct {
	Errno   syscall.Errno
	Message string // the cause and the cure
}

func (e *Error) Error() string { return "ksymres: " + e.Message }
func (e *Error) Unwrap() error { return e.Errno }

// Options choose the source of answers. With none, it is the running kernel and the best backend.
type Options struct {
	// If Program is set, it answers every question. Otherwise "ksymres" is taken from PATH when
	// it is needed.
	Program string

	// At most one of these five may be set.
	Backend  string // "module", "netlink", "bpf" or "kallsyms"
	Kallsyms string // a copy of /proc/kallsyms, or a System.map
	Vmlinux  string // a vmlinux or a boot image
	Vmcore   string // a crash dump
	Snapshot string // a file from "ksymres snapshot"

	Slide uint64 // added to the core addresses of Kallsyms or Vmlinux
	Guess bool   // also give names that are likely but not proven, marked by Symbol.Guessed
}

// source is the running kernel or the program.
type source interface {
	// Each answer is that for the address `back` bytes earlier, moved forward again.
	resolve(ctx context.Context, addresses []uint64, back uint64, symbols []Symbol) error
	locate(ctx context.Context, addresses []uint64) ([]Location, error)
	lookup(ctx context.Context, patterns []string) ([][]Entry, error)
	modules(ctx context.Context) ([]Module, error)
	kernel(ctx context.Context) (Kernel, error)
	currentGeneration(ctx context.Context) (uint64, error)
	close()
}

// gate lets one call at a time use a source, and none once it is shut.
type gate struct {
	turn    chan struct{} // full while a call is under way
	closing chan struct{}
	once    sync.Once
}

func (g *gate) enter(ctx context.Context) error {
	select {
	case g.turn <- struct{}{}:
	case <-g.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	err := g.interruption(ctx)
	if err != nil {
		g.leave()
	}
	return err
}

func (g *gate) leave() { <-g.turn }
func (g *gate) shut()  { g.once.Do(func() { close(g.closing) }) }

func (g *gate) isClosed() bool {
	select {
	case <-g.closing:
		return true
	default:
		return false
	}
}

func (g *gate) interruption(ctx context.Context) error {
	if g.isClosed() {
		return ErrClosed
	}
	return ctx.Err()
}

// A Resolver answers for one kernel.
type Resolver struct {
	options Options
	gate    *gate
	source  source
}

// Open fails if the source cannot be used. The options may be nil. The context governs this call
// only. A Resolver of the running kernel goes on working after the process drops its privileges.
func Open(ctx context.Context, options *Options) (*Resolver, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &Resolver{gate: &gate{turn: make(chan struct{}, 1), closing: make(chan struct{})}}
	if options != nil {
		r.options = *options
	}
	var err error
	if o := r.options; o == (Options{Backend: o.Backend, Guess: o.Guess}) && o.Backend != "netlink" {
		r.source, err = openLive(&o, r.gate)
	} else {
		r.source, err = openProgram(ctx, &o, r.gate)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Close releases the source. Calls under way return ErrClosed, and what was returned stays valid.
func (r *Resolver) Close() error {
	r.source.close()
	return nil
}

// Resolve returns one symbol for each address, even an unknown one. If all lie in core functions that
// were seen before, it makes no system call.
func (r *Resolver) Resolve(ctx context.Context, addresses []uint64) ([]Symbol, error) {
	return r.resolve(ctx, make([]Symbol, 0, len(addresses)), addresses, 0)
}

// ResolveBacktrace is Resolve for return addresses: it names the call before each, as %pB does.
func (r *Resolver) ResolveBacktrace(ctx context.Context, addresses []uint64) ([]Symbol, error) {
	return r.resolve(ctx, make([]Symbol, 0, len(addresses)), addresses, 1)
}

// AppendSymbols is Resolve, but appends to symbols. If that has room, a stack of the running kernel
// that was seen before allocates nothing.
func (r *Resolver) AppendSymbols(ctx context.Context, symbols []Symbol, addresses []uint64) ([]Symbol, error) {
	return r.resolve(ctx, symbols, addresses, 0)
}

// AppendBacktrace is AppendSymbols for return addresses.
func (r *Resolver) AppendBacktrace(ctx context.Context, symbols []Symbol, addresses []uint64) ([]Symbol, error) {
	return r.resolve(ctx, symbols, addresses, 1)
}

func (r *Resolver) resolve(ctx context.Context, symbols []Symbol, addresses []uint64,
	back uint64) ([]Symbol, error) {
	if err := r.gate.interruption(ctx); err != nil {
		return symbols, err
	}
	all := symbols
	for range addresses {
		all = append(all, Symbol{})
	}
	if err := r.source.resolve(ctx, addresses, back, all[len(symbols):]); err != nil {
		return symbols, err
	}
	return all, nil
}

// Locate also tells the build and the place in it, from which any machine can find source lines. Its
// answers are not kept.
func (r *Resolver) Locate(ctx context.Context, addresses []uint64) ([]Location, error) {
	return r.source.locate(ctx, addresses)
}

// Generation returns a number for your own caches, never zero. It changes whenever a module or BPF
// code comes or goes: read it before you ask, and keep the answers while it stays the same.
func (r *Resolver) Generation(ctx context.Context) (uint64, error) {
	return r.source.currentGeneration(ctx)
}

// Lookup returns the matches of each pattern, with one look at the kernel for them all. A pattern is
// NAME, MODULE:NAME or vmlinux:NAME, with shell globs allowed in both parts.
func (r *Resolver) Lookup(ctx context.Context, patterns ...string) ([][]Entry, error) {
	if err := checkPatterns(patterns); err != nil {
		return nil, err
	}
	return r.source.lookup(ctx, patterns)
}

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if pattern == "" || strings.ContainsAny(pattern, " \t\r\n\x00") {
			return &Error{syscall.EINVAL, fmt.Sprintf("the pattern %q is not one word", pattern)}
		}
	}
	return nil
}

// Modules returns the loaded modules, newest first.
func (r *Resolver) Modules(ctx context.Context) ([]Module, error) {
	return r.source.modules(ctx)
}

// Kernel describes the kernel that the answers are about.
func (r *Resolver) Kernel(ctx context.Context) (Kernel, error) {
	return r.source.kernel(ctx)
}
