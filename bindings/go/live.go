// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"
)

// lifetime says how long an answer may be kept.
type lifetime int

const (
	thisCall lifetime = iota
	untilChange
	forever
)

type answer struct {
	Symbol
	lifetime     lifetime
	region       string // of a module; empty if not known
	regionOffset uint64
}

// fingerprint differs between two states of the code outside the core.
type fingerprint uint64

func (f fingerprint) with(fact uint64) fingerprint {
	f = (f ^ fingerprint(fact)) * 0x9e3779b97f4a7c15
	return f ^ f>>32 + 1
}

// errChanged makes the caller refresh the backend and ask again.
var errChanged = &Error{syscall.EAGAIN, "modules or BPF code kept changing while they were read; try again"}

// backend is one way to ask the running kernel. It serves one call at a time.
type backend interface {
	// refresh comes before any question that is not about the core.
	refresh() (fingerprint, error)
	// bpfState follows whatever BPF code refresh leaves out. It is false if that cannot be seen.
	bpfState() (fingerprint, bool)
	// inCore may say false if it cannot tell.
	inCore(address uint64) bool
	find(ctx context.Context, address uint64) (answer, error)
	search(ctx context.Context, q *query) error
	modules() ([]Module, error)
	textStart() (uint64, error)
	close()
}

// live asks the running kernel from this process.
type live struct {
	*gate
	name    string
	backend backend

	mutex sync.RWMutex // for core, so that its readers need not wait for a turn
	core  cache

	others     cache
	state      fingerprint // that others belongs to
	lastSeen   fingerprint // by currentGeneration
	generation uint64
}

func openLive(options *Options, g *gate) (source, error) {
	l := &live{gate: g, name: options.Backend, generation: 1}
	if l.name == "" {
		l.name = "auto"
	}
	if l.name != "auto" && l.name != "module" && l.name != "bpf" && l.name != "kallsyms" {
		return nil, &Error{syscall.EINVAL,
			fmt.Sprintf("the backend %q is not auto, module, netlink, bpf or kallsyms", l.name)}
	}

	// Each backend leaves to the one before it what it cannot do itself.
	wanted := l.name
	file := openKallsyms(g, options.Guess)
	l.backend, l.name = file, "kallsyms"
	for _, better := range []struct {
		name string
		open func() (backend, error)
	}{
		{"bpf", func() (backend, error) { return openBPF(file) }},
		{"module", func() (backend, error) { return openDevice(l.backend, options.Guess) }},
	} {
		if wanted != "auto" && wanted != better.name {
			continue
		}
		if opened, err := better.open(); err == nil {
			l.backend, l.name = opened, better.name
		} else if wanted != "auto" {
			file.close()
			return nil, err
		}
	}
	if l.name == "kallsyms" {
		if _, err := file.textStart(); err != nil {
			file.close()
			return nil, err
		}
	}
	return l, nil
}

func (l *live) close() {
	l.shut()
	l.turn <- struct{}{}
	defer l.leave()
	if l.backend != nil {
		l.backend.close()
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.backend, l.core, l.others = nil, nil, nil
}

func (l *live) refresh() error {
	state, err := l.backend.refresh()
	if err != nil || state != l.state {
		l.state, l.others = state, nil
		l.generation++
	}
	return err
}

// ask is backend.find. Without copies of the kernel's tables, BPF code may come and go between two
// calls of currentGeneration and leave no sign, so each answer about it ends the generation.
func (l *live) ask(ctx context.Context, address uint64) (answer, error) {
	found, err := l.backend.find(ctx, address)
	found.Address = address
	if found.BPF && !hasCopies(l.backend) {
		l.generation++
	}
	return found, err
}

func hasCopies(b backend) bool {
	if d, ok := b.(*device); ok {
		b = d.backend
	}
	withBPF, ok := b.(*bpfBackend)
	return ok && withBPF.copies() != nil
}

// retry repeats an action for as long as code comes or goes in the midst of it.
func (l *live) retry(ctx context.Context, action func() error) error {
	if err := l.enter(ctx); err != nil {
		return err
	}
	defer l.leave()
	const attempts = 64
	for attempt := 1; ; attempt++ {
		err := action()
		if !errors.Is(err, errChanged) || attempt == attempts {
			return err
		}
		if err := l.interruption(ctx); err != nil {
			return err
		}
		runtime.Gosched()
	}
}

func (l *live) refreshed(ctx context.Context, action func() error) error {
	return l.retry(ctx, func() error {
		if err := l.refresh(); err != nil {
			return err
		}
		return action()
	})
}

func (l *live) resolve(ctx context.Context, addresses []uint64, back uint64, symbols []Symbol) error {
	complete := true
	l.mutex.RLock()
	for i, address := range addresses {
		if known := l.core.find(address - back); known != nil {
			symbols[i].copyFrom(known, address)
		} else {
			complete = false
		}
	}
	l.mutex.RUnlock()
	if complete {
		return nil
	}

	// Each answer holds at some moment of the call, so those before a change need not be repeated.
	for next := 0; next < len(addresses); {
		err := l.retry(ctx, func() error {
			end := next + addressesPerTurn
			for fresh := false; next < len(addresses) && next < end; next++ {
				if symbols[next].Known() {
					continue
				}
				address := addresses[next] - back
				if !fresh && !l.backend.inCore(address) {
					if err := l.refresh(); err != nil {
						return err
					}
					fresh = true
				}
				symbol, err := l.find(ctx, address)
				if err != nil {
					return err
				}
				symbols[next].copyFrom(&symbol, addresses[next])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Few enough to let other calls in, and to notice that the context has ended.
const addressesPerTurn = 1024

func (l *live) find(ctx context.Context, address uint64) (Symbol, error) {
	known := l.core.find(address)
	if known == nil {
		known = l.others.find(address)
	}
	if known != nil {
		return *known, nil
	}
	found, err := l.ask(ctx, address)
	if err == nil && found.lifetime == forever {
		l.mutex.Lock()
		l.core.add(found.Symbol)
		l.mutex.Unlock()
	} else if err == nil && found.lifetime == untilChange {
		l.others.add(found.Symbol)
	}
	return found.Symbol, err
}

func (l *live) locate(ctx context.Context, addresses []uint64) ([]Location, error) {
	kernel, err := l.kernel(ctx)
	locations := make([]Location, len(addresses))
	for i := 0; i < len(addresses) && err == nil; i++ {
		err = l.refreshed(ctx, func() (err error) {
			locations[i], err = l.locateOne(ctx, addresses[i], &kernel)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return locations, nil
}

func (l *live) locateOne(ctx context.Context, address uint64, kernel *Kernel) (Location, error) {
	found, err := l.ask(ctx, address)
	switch {
	case err != nil || !found.Known() || found.BPF || found.Guessed:
		return Location{Symbol: found.Symbol}, err
	case found.Module == "":
		return Location{found.Symbol, kernel.BuildID, "text", address - kernel.TextStart}, nil
	}
	location := Location{found.Symbol, moduleBuildID(found.Module), found.region, found.regionOffset}
	return location, l.confirm()
}

// confirm shows that what was read from sysfs since the last refresh belongs to the same modules.
func (l *live) confirm() error {
	before := l.state
	if err := l.refresh(); err != nil || l.state == before {
		return err
	}
	return errChanged
}

func (l *live) lookup(ctx context.Context, patterns []string) (matches [][]Entry, err error) {
	err = l.refreshed(ctx, func() error {
		q := newQuery(patterns)
		err := l.backend.search(ctx, q)
		if err == nil {
			matches = q.results()
		}
		return err
	})
	return matches, err
}

func (l *live) modules(ctx context.Context) (modules []Module, err error) {
	err = l.refreshed(ctx, func() (err error) {
		modules, err = l.backend.modules()
		for i := range modules {
			modules[i].BuildID = moduleBuildID(modules[i].Name)
		}
		if err != nil {
			return err
		}
		return l.confirm()
	})
	if err != nil {
		return nil, err
	}
	return modules, nil
}

func (l *live) kernel(ctx context.Context) (kernel Kernel, err error) {
	err = l.retry(ctx, func() error {
		start, err := l.backend.textStart()
		kernel = Kernel{kernelRelease(), buildID("/sys/kernel/notes"),
			firstLine("/proc/sys/kernel/random/boot_id"), start, l.name}
		return err
	})
	return kernel, err
}

func (l *live) currentGeneration(ctx context.Context) (generation uint64, err error) {
	err = l.refreshed(ctx, func() error {
		bpf, visible := l.backend.bpfState()
		if now := l.state.with(uint64(bpf)); now != l.lastSeen || !visible {
			l.lastSeen = now
			l.generation++
		}
		generation = l.generation
		return nil
	})
	return generation, err
}
