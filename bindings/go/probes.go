// SPDX-License-Identifier: MIT

package ksymres

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// Verdict tells whether the kernel accepts a kind of probe at a place.
type Verdict int

const (
	VerdictNo Verdict = iota
	VerdictYes
	VerdictUnknown // only an attempt would tell
)

// Probe is a place where a function's code begins.
type Probe struct {
	Address uint64
	Name    string // empty if the pattern found no function; then only Reason is set
	Module  string // empty for the core kernel
	CloneOf string // the source function of a clone, whose arguments may differ
	Target  string // what follows "p:EVENT " in kprobe_events to hit only this place
	Reason  string // empty if every verdict is yes; its wording may change
	Unique  bool   // no other symbol has this name

	Kprobe, KprobeMulti, Fentry Verdict
}

type probeRecord struct {
	Query, Name, Module, Target, Reason string
	Address                             hexNumber
	CloneOf                             string `json:"clone_of"`
	Unique                              bool
	Kprobe, Fentry                      *bool
	KprobeMulti                         *bool `json:"kprobe_multi"`
}

func verdictOf(accepted *bool) Verdict {
	if accepted == nil {
		return VerdictUnknown
	} else if *accepted {
		return VerdictYes
	}
	return VerdictNo
}

// Probes tells where to attach for each pattern: at every function that matches, its duplicates and
// the compiler's clones of it. A pattern that finds none gets one Probe with no Name. Patterns are those
// of Lookup.
//
// It attaches nothing. It runs the ksymres program once, which needs the privilege to see addresses.
func (r *Resolver) Probes(ctx context.Context, patterns ...string) ([][]Probe, error) {
	if err := checkPatterns(patterns); err != nil {
		return nil, err
	} else if err := r.gate.interruption(ctx); err != nil || len(patterns) == 0 {
		return nil, err
	}
	o := r.options
	if o != (Options{Program: o.Program, Backend: o.Backend, Guess: o.Guess}) {
		return nil, &Error{syscall.EINVAL, "probes can be found only in the running kernel"}
	}
	arguments := []string{"probes", "--json"}
	if o.Backend != "" {
		arguments = append(arguments, "--backend="+o.Backend)
	}
	arguments = append(arguments, "--")
	found := map[string][]Probe{}
	for _, pattern := range patterns {
		if _, repeated := found[pattern]; !repeated {
			found[pattern], arguments = nil, append(arguments, pattern)
		}
	}

	var messages strings.Builder
	command := exec.CommandContext(ctx, o.command()[0], arguments...)
	command.Stderr = &messages
	output, err := command.Output()
	// The status is 1 if some name has nowhere to attach, and 3 if the kernel cannot be asked.
	switch status := command.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case command.ProcessState == nil:
		return nil, fmt.Errorf("ksymres: cannot start the ksymres program: %w", err)
	case status == 3 && !hasCapSyslog():
		return nil, accessDenied()
	case status != 0 && status != 1:
		return nil, failure(strings.TrimPrefix(strings.TrimSpace(messages.String()), "ksymres: "), err)
	}
	for records := json.NewDecoder(bytes.NewReader(output)); records.More(); {
		var p probeRecord
		if err := records.Decode(&p); err != nil {
			return nil, failure("cannot read the program's reply", err)
		}
		found[p.Query] = append(found[p.Query], Probe{uint64(p.Address), p.Name, p.Module, p.CloneOf,
			p.Target, p.Reason, p.Unique, verdictOf(p.Kprobe), verdictOf(p.KprobeMulti), verdictOf(p.Fentry)})
	}

	probes := make([][]Probe, len(patterns))
	for i, pattern := range patterns {
		if probes[i] = append([]Probe(nil), found[pattern]...); probes[i] == nil {
			_, reason, _ := strings.Cut(messages.String(), "ksymres: '"+pattern+"': ")
			if reason, _, _ = strings.Cut(reason, "\n"); reason == "" {
				reason = "no function has this name"
			}
			probes[i] = []Probe{{Reason: reason}}
		}
	}
	return probes, nil
}
