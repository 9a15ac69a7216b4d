// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"strconv"
	"strings"
	"sync"
)

// program asks "ksymres --coprocess", which can read saved files.
type program struct {
	*gate
	command []string

	mutex           sync.RWMutex // for the rest
	child           *child
	childGeneration uint64
	generation      uint64 // goes on counting where a new child starts afresh
	core            cache  // holds for good
	others          cache  // holds for this generation
}

func (o *Options) command() []string {
	command := []string{"ksymres", "--coprocess"}
	if o.Program != "" {
		command[0] = o.Program
	}
	for _, flag := range [][2]string{{"--backend", o.Backend}, {"--kallsyms", o.Kallsyms},
		{"--vmlinux", o.Vmlinux}, {"--vmcore", o.Vmcore}, {"--snapshot", o.Snapshot}} {
		if flag[1] != "" {
			command = append(command, flag[0]+"="+flag[1])
		}
	}
	if o.Slide != 0 {
		command = append(command, "--slide=0x"+strconv.FormatUint(o.Slide, 16))
	}
	if o.Guess {
		command = append(command, "--guess")
	}
	return command
}

func openProgram(ctx context.Context, options *Options, g *gate) (source, error) {
	r := &program{gate: g, command: options.command()}
	if _, err := r.currentGeneration(ctx); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *program) close() {
	r.shut()
	r.dropChild()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.core, r.others = nil, nil
}

func (r *program) currentGeneration(ctx context.Context) (uint64, error) {
	reply, err := r.ask(ctx, []byte("generation\n"))
	if err != nil {
		return 0, err
	}
	return reply.Generation, nil
}

func (r *program) lookup(ctx context.Context, patterns []string) ([][]Entry, error) {
	reply, err := r.ask(ctx, []byte("lookup "+strings.Join(patterns, " ")+"\n"))
	if err != nil {
		return nil, err
	}
	matches := make([][]Entry, len(reply.Matches))
	for i, entries := range reply.Matches {
		for _, e := range entries {
			matches[i] = append(matches[i], Entry{uint64(e.Address), e.Type, e.Name, e.Module})
		}
	}
	return matches, nil
}

func (r *program) modules(ctx context.Context) ([]Module, error) {
	reply, err := r.ask(ctx, []byte("modules\n"))
	if err != nil {
		return nil, err
	}
	modules := make([]Module, len(reply.Modules))
	for i, m := range reply.Modules {
		modules[i] = Module{Name: m.Module, BuildID: m.BuildID}
		for _, each := range m.Regions {
			region := Region{each.Region, uint64(each.Address), each.Size}
			modules[i].Regions = append(modules[i].Regions, region)
		}
	}
	return modules, nil
}

func (r *program) kernel(ctx context.Context) (Kernel, error) {
	k, err := r.ask(ctx, []byte("kernel\n"))
	if err != nil {
		return Kernel{}, err
	}
	return Kernel{k.Release, k.BuildID, k.BootID, uint64(k.TextStart), k.Backend}, nil
}
