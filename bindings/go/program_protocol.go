// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"syscall"
	"time"
)

// A request whose caller has gone may finish, since the next may well need what it prepares. A child
// that takes this much longer is replaced.
const grace = 30 * time.Second

type hexNumber uint64

func (n *hexNumber) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*n = hexNumber(value)
	return err
}

type symbolRecord struct {
	Name, Module, Region string
	Offset               uint64
	Size                 *uint64
	BPF, Guessed         bool
	BuildID              string  `json:"build_id"`
	CoreOffset           *uint64 `json:"core_offset"`
	ModuleOffset         uint64  `json:"module_offset"`
}

func (s *symbolRecord) at(address uint64) Symbol {
	symbol := Symbol{Address: address, Offset: s.Offset, Name: s.Name, Module: s.Module, BPF: s.BPF,
		Guessed: s.Guessed}
	if s.Size != nil {
		symbol.Size, symbol.HasSize = *s.Size, true
	}
	return symbol
}

// reply has the keys of every reply of "ksymres --coprocess".
type reply struct {
	Error      string
	Errno      syscall.Errno
	Generation uint64
	Symbols    []symbolRecord
	Matches    [][]struct {
		Address            hexNumber
		Type, Name, Module string
	}
	Modules []struct {
		Module  string
		BuildID string `json:"build_id"`
		Regions []struct {
			Region  string
			Address hexNumber
			Size    uint64
		}
	}
	Release, Backend string
	BuildID          string    `json:"build_id"`
	BootID           string    `json:"boot_id"`
	TextStart        hexNumber `json:"text_start"`
}

// ask sends one line when its turn comes. The generation in the reply is the Resolver's own.
func (r *program) ask(ctx context.Context, request []byte) (*reply, error) {
	if err := r.enter(ctx); err != nil {
		return nil, err
	}
	if ctx.Done() == nil {
		defer r.leave()
		return r.askInTurn(request)
	}

	var answer *reply
	var err error
	done := make(chan struct{})
	go func() {
		answer, err = r.askInTurn(request)
		close(done)
		r.leave()
	}()
	select {
	case <-done:
		return answer, err
	case <-ctx.Done():
		go r.killChildUnless(done)
		return nil, ctx.Err()
	}
}

func (r *program) killChildUnless(done <-chan struct{}) {
	ticker := time.NewTicker(grace)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			r.dropChild()
		}
	}
}

// Requests change nothing, so one that finds the child dead is simply put to a new one.
func (r *program) askInTurn(request []byte) (*reply, error) {
	for attempt := 1; ; attempt++ {
		child, err := r.runningChild()
		if err != nil {
			return nil, err
		}
		answer := new(reply)
		line, err := child.exchange(request)
		if err == nil {
			err = json.Unmarshal(line, answer)
		}
		if err == nil && answer.Errno != 0 {
			return nil, &Error{answer.Errno, answer.Error}
		}
		if err == nil {
			answer.Generation = r.noteGeneration(answer.Generation)
			return answer, nil
		}
		r.dropChild()
		if attempt == 2 && !r.isClosed() {
			return nil, fmt.Errorf("ksymres: no reply from %s (%v): %s", r.command[0], err, child.stop())
		}
	}
}

func (r *program) runningChild() (*child, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.isClosed() {
		return nil, ErrClosed
	}
	if r.child == nil {
		child, err := startChild(r.command)
		if err != nil {
			return nil, fmt.Errorf("ksymres: cannot start the ksymres program: %w", err)
		}
		// It counts generations afresh, and its file may have been replaced.
		r.child, r.childGeneration, r.core, r.others = child, 0, nil, nil
		r.generation++
	}
	return r.child, nil
}

func (r *program) dropChild() {
	r.mutex.Lock()
	child := r.child
	r.child = nil
	r.mutex.Unlock()
	if child != nil {
		child.stop()
	}
}

func (r *program) noteGeneration(childGeneration uint64) uint64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if childGeneration != r.childGeneration {
		r.childGeneration, r.others = childGeneration, nil
		r.generation++
	}
	return r.generation
}
