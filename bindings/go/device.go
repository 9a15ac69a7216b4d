// SPDX-License-Identifier: MIT

package ksymres

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What follows mirrors uapi/ksymres_uapi.h, which describes each field.
const (
	abiVersion   = 1
	answerFound  = 1
	answerStable = 1
)

// By KSYMRES_MEM_* value.
var regionNames = [...]string{"", "text", "data", "rodata", "ro_after_init", "init_text", "init_data",
	"init_rodata"}

type iocInfo struct {
	abiVersion, maxBatch, maxStrings, _ uint32
	generation, coreAddress             uint64
	_                                   [4]uint64
}

type iocAnswer struct {
	offset, size, regionOffset uint64
	name, module               uint32
	nameLength, moduleLength   uint16
	status, flags, region      uint8
	_                          [9]uint8
}

type iocResolve struct {
	addresses, answers, strings         uint64
	count, flags, stringsSize, answered uint32
	generation                          uint64
	_                                   [2]uint64
}

type iocModuleRecord struct {
	name    [64]byte
	regions [16]struct{ start, size uint64 }
	flags   uint32
	_       [15]uint32
}

type iocModules struct {
	records         uint64
	capacity, count uint32
	generation      uint64
	_               [2]uint64
}

// device asks the ksymres module.
type device struct {
	backend // searches for names, and sees BPF code change
	fd      int
	guess   bool
	names   map[string]string // so that an answer that cannot be kept allocates nothing

	// The kernel gets the addresses of these as numbers, so they must not be on a stack, which moves.
	info    iocInfo
	address uint64
	answer  iocAnswer
	strings []byte
	records []iocModuleRecord
}

func openDevice(rest backend, guess bool) (backend, error) {
	fd, err := unix.Open("/dev/ksymres", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) && !hasCapSyslog() {
		return nil, accessDenied()
	} else if errors.Is(err, unix.ENOENT) {
		return nil, &Error{syscall.ENOENT, "there is no /dev/ksymres; run: sudo modprobe ksymres, and in " +
			"a container add --device /dev/ksymres"}
	} else if err != nil {
		return nil, failure("cannot open /dev/ksymres", err)
	}
	d := &device{backend: rest, fd: fd, guess: guess}
	if _, err = d.refresh(); err == nil && d.info.abiVersion != abiVersion {
		err = &Error{syscall.EPROTO, fmt.Sprintf("the loaded module speaks ABI %d and this package ABI %d",
			d.info.abiVersion, abiVersion)}
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	d.strings = make([]byte, d.info.maxStrings)
	return d, nil
}

func (d *device) close() {
	unix.Close(d.fd)
	d.backend.close()
}

// Architectures encode an ioctl's direction differently, so it is taken from two known commands.
const (
	iocRead      = unix.FS_IOC_GET_ENCRYPTION_NONCE &^ (16<<16 | 0xffff)
	iocReadWrite = unix.FS_IOC_GET_ENCRYPTION_POLICY_EX &^ (9<<16 | 0xffff)
)

func ioctl[T any](d *device, direction, command uintptr, argument *T) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(d.fd),
		direction|unsafe.Sizeof(*argument)<<16|0xd6<<8|command, uintptr(unsafe.Pointer(argument)))
	runtime.KeepAlive(d)
	if errno != 0 {
		return failure("/dev/ksymres refused a request", errno)
	}
	return nil
}

func addressOf[T any](value *T) uint64 { return uint64(uintptr(unsafe.Pointer(value))) }

func (d *device) refresh() (fingerprint, error) {
	err := ioctl(d, iocRead, 0, &d.info)
	return fingerprint(d.info.generation), err
}

func (d *device) bpfState() (fingerprint, bool) { return bpfCodeState(d.backend) }

// bpfCodeState is false if that backend has no sight of BPF code, which the module names all the same.
func bpfCodeState(b backend) (fingerprint, bool) {
	if b, ok := b.(*bpfBackend); ok && b.copies() != nil {
		sequence, err := b.copied.bpfSequence()
		return fingerprint(sequence), err == nil
	}
	return bpfObjectState()
}

func (d *device) intern(text []byte) string {
	const mostNames = 1 << 12
	name, known := d.names[string(text)]
	if !known {
		if d.names == nil || len(d.names) >= mostNames {
			d.names = map[string]string{}
		}
		name = string(text)
		d.names[name] = name
	}
	return name
}

func (d *device) ask(address uint64) (Symbol, error) {
	d.address = address
	request := iocResolve{addresses: addressOf(&d.address), answers: addressOf(&d.answer),
		strings: addressOf(&d.strings[0]), count: 1, stringsSize: uint32(len(d.strings))}
	a := &d.answer
	if err := ioctl(d, iocReadWrite, 1, &request); err != nil || a.status != answerFound {
		return Symbol{}, err
	}
	return Symbol{Address: address, Offset: a.offset, Size: a.size, HasSize: true,
		Name:   d.intern(d.strings[a.name:][:a.nameLength]),
		Module: d.intern(d.strings[a.module:][:a.moduleLength])}, nil
}

// The module cannot see the bounds of the core. But the core's symbols follow each other with no
// gap, and all BPF code is named bpf_*, so such a symbol is the core's if an unbroken run of them
// leads back to another name.
func (d *device) isCore(symbol Symbol) (bool, error) {
	for symbol.Known() && symbol.Module == "" {
		if !strings.HasPrefix(strings.TrimPrefix(symbol.Name, "__cfi_"), "bpf_") {
			return true, nil
		}
		var err error
		if symbol, err = d.ask(symbol.Address - symbol.Offset - 1); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (d *device) find(_ context.Context, address uint64) (answer, error) {
	symbol, err := d.ask(address)
	found, raw := answer{Symbol: symbol}, d.answer
	switch {
	case !symbol.Known():
	case symbol.Module == "" || symbol.Module == "bpf":
		var core bool
		if core, err = d.isCore(symbol); core {
			found.lifetime = forever
		}
		found.BPF = !core
	case raw.region == 0: // freed init text, whose names ftrace has kept
		found.Guessed = true
		if !d.guess {
			found = answer{}
		}
	default:
		if int(raw.region) < len(regionNames) {
			found.region, found.regionOffset = regionNames[raw.region], raw.regionOffset
		}
		if raw.flags&answerStable != 0 {
			found.lifetime = untilChange
		}
	}
	return found, err
}

func (d *device) search(ctx context.Context, q *query) error {
	if _, err := d.backend.refresh(); err != nil {
		return err
	}
	return d.backend.search(ctx, q)
}

func (d *device) modules() ([]Module, error) {
	defer func() { d.records = nil }()
	var request iocModules
	for d.records == nil || request.count > request.capacity {
		d.records = make([]iocModuleRecord, request.count+64)
		request = iocModules{records: addressOf(&d.records[0]), capacity: uint32(len(d.records))}
		if err := ioctl(d, iocReadWrite, 2, &request); err != nil {
			return nil, err
		}
	}
	modules := make([]Module, request.count)
	for i := range modules {
		modules[i].Name = string(beforeNUL(d.records[i].name[:]))
		for kind, name := range regionNames {
			if region := d.records[i].regions[kind]; region.size != 0 {
				modules[i].Regions = append(modules[i].Regions, Region{name, region.start, region.size})
			}
		}
	}
	return modules, nil
}
