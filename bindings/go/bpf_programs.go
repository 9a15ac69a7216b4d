// SPDX-License-Identifier: GPL-2.0-only OR MIT

package ksymres

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// exchange is the value of a map that both we and the programs have in memory.
type exchange struct {
	address, size uint64
	guard         guard
	data          [64 << 10]byte
}

// guard is a 32-bit sequence count that must have this value before and after a read. A read that
// fails leaves zeros, so the zero guard always holds.
type guard struct{ address, value uint64 }

const (
	addressAt      = int16(unsafe.Offsetof(exchange{}.address))
	sizeAt         = int16(unsafe.Offsetof(exchange{}.size))
	guardAt        = int16(unsafe.Offsetof(exchange{}.guard))
	dataAt         = int16(unsafe.Offsetof(exchange{}.data))
	lookupNameSize = 48
	textSize       = 1024
)

func pointAt(register asm.Register, offset int16) asm.Instructions {
	return asm.Instructions{asm.Mov.Reg(register, asm.R6), asm.Add.Imm(register, int32(offset))}
}

func join(parts ...asm.Instructions) (all asm.Instructions) {
	for _, part := range parts {
		all = append(all, part...)
	}
	return all
}

// With a size of zero it writes %pS of the address to data. Otherwise it finds the address of the name
// in data.
func namerCode(shared, format *ebpf.Map) asm.Instructions {
	return join(
		asm.Instructions{asm.LoadMapValue(asm.R6, shared.FD(), 0)},
		pointAt(asm.R1, dataAt), pointAt(asm.R4, addressAt),
		asm.Instructions{
			asm.LoadMem(asm.R2, asm.R6, sizeAt, asm.DWord),
			asm.JNE.Imm(asm.R2, 0, "lookup"),
			asm.Mov.Imm(asm.R2, textSize),
			asm.LoadMapValue(asm.R3, format.FD(), 0),
			asm.Mov.Imm(asm.R5, 8),
			asm.FnSnprintf.Call(),
			asm.Return(),
			asm.Mov.Imm(asm.R2, lookupNameSize).WithSymbol("lookup"),
			asm.Mov.Imm(asm.R3, 0),
			asm.FnKallsymsLookupName.Call(),
			asm.Return(),
		})
}

// It copies kernel memory to data, and returns zero if the guard held.
func readerCode(shared *ebpf.Map) asm.Instructions {
	checkGuard := asm.Instructions{
		asm.Mov.Reg(asm.R1, asm.RFP),
		asm.Add.Imm(asm.R1, -8),
		asm.Mov.Imm(asm.R2, 4),
		asm.LoadMem(asm.R3, asm.R6, guardAt, asm.DWord),
		asm.FnProbeReadKernel.Call(),
		asm.LoadMem(asm.R1, asm.RFP, -8, asm.Word),
		asm.LoadMem(asm.R2, asm.R6, guardAt+8, asm.DWord),
		asm.JNE.Reg(asm.R1, asm.R2, "fail"),
	}
	return join(
		asm.Instructions{asm.LoadMapValue(asm.R6, shared.FD(), 0)},
		checkGuard, pointAt(asm.R1, dataAt),
		asm.Instructions{
			asm.LoadMem(asm.R2, asm.R6, sizeAt, asm.DWord),
			asm.JGT.Imm(asm.R2, int32(len(exchange{}.data)), "fail"),
			asm.LoadMem(asm.R3, asm.R6, addressAt, asm.DWord),
			asm.FnProbeReadKernel.Call(),
			asm.Mov.Reg(asm.R7, asm.R0),
		},
		checkGuard,
		asm.Instructions{
			asm.Mov.Reg(asm.R0, asm.R7),
			asm.Return(),
			asm.Mov.Imm(asm.R0, -1).WithSymbol("fail"),
			asm.Return(),
		})
}

// bpfPrograms run only when we call them. Nothing is attached.
type bpfPrograms struct {
	namer   *ebpf.Program
	reader  *ebpf.Program // nil under lockdown=confidentiality
	mapping []byte
	shared  *exchange
}

func loadBPFPrograms() (*bpfPrograms, error) {
	p := new(bpfPrograms)
	err := p.load()
	if err == nil {
		return p, nil
	}
	p.close()
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
		return nil, &Error{syscall.EPERM, "eBPF needs CAP_BPF and CAP_PERFMON on the host, and a seccomp " +
			"filter that allows bpf()"}
	}
	return nil, failure("the kernel refuses the eBPF program, which needs CAP_PERFMON and Linux 5.16", err)
}

func (p *bpfPrograms) load() error {
	// The programs keep their maps alive.
	shared, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, MaxEntries: 1,
		ValueSize: uint32(unsafe.Sizeof(exchange{})), Flags: unix.BPF_F_MMAPABLE})
	if err != nil {
		return err
	}
	defer shared.Close()
	// bpf_snprintf takes its format only from a frozen read-only map.
	format, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, MaxEntries: 1, ValueSize: 4,
		Flags: unix.BPF_F_RDONLY_PROG, Contents: []ebpf.MapKV{{Key: uint32(0), Value: []byte("%pS\x00")}}})
	if err != nil {
		return err
	}
	defer format.Close()
	if err := format.Freeze(); err != nil {
		return err
	}
	p.mapping, err = unix.Mmap(shared.FD(), 0, int(unsafe.Sizeof(exchange{})),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	p.shared = (*exchange)(unsafe.Pointer(&p.mapping[0]))

	load := func(code asm.Instructions) (*ebpf.Program, error) {
		return ebpf.NewProgram(&ebpf.ProgramSpec{Name: "ksymres", Type: ebpf.Syscall, Instructions: code,
			Flags: unix.BPF_F_SLEEPABLE, License: "Dual MIT/GPL"})
	}
	if p.namer, err = load(namerCode(shared, format)); err == nil {
		p.reader, _ = load(readerCode(shared))
	}
	return err
}

func (p *bpfPrograms) close() {
	p.namer.Close()
	p.reader.Close()
	if p.mapping != nil {
		_ = unix.Munmap(p.mapping)
	}
}

func bpfCall[T any](command uintptr, attributes *T) (int, syscall.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attributes)),
		unsafe.Sizeof(*attributes))
	return int(result), errno
}

// Program.Run allocates, and in older versions demands input that this type of program refuses.
func run(program *ebpf.Program) (int32, error) {
	attributes := struct {
		fd     uint32
		result int32
		_      [18]uint32 // the kernel writes to some of these
	}{fd: uint32(program.FD())}
	_, errno := bpfCall(unix.BPF_PROG_TEST_RUN, &attributes)
	runtime.KeepAlive(program)
	if errno != 0 {
		return 0, failure("cannot run the eBPF program", errno)
	}
	return attributes.result, nil
}

// addressOf returns zero for a name that the kernel does not list. The kernel applies the access
// rule of /proc/kallsyms here, but not in format.
func (p *bpfPrograms) addressOf(name string) (uint64, error) {
	var padded [lookupNameSize]byte
	p.shared.address, p.shared.size = 0, uint64(copy(padded[:], name))
	copy(p.shared.data[:], padded[:])
	result, err := run(p.namer)
	if result == -int32(unix.EPERM) {
		return 0, accessDenied()
	}
	return p.shared.address, err
}

// format returns %pS. Only the core image may be asked about: any other address can hit a BUG_ON()
// in __module_address() while a module loads.
func (p *bpfPrograms) format(address uint64) (string, error) {
	// bpf_snprintf has three buffers for each CPU, which preempted tasks may be holding.
	for attempts := 100; ; attempts-- {
		p.shared.address, p.shared.size = address, 0
		length, err := run(p.namer)
		switch {
		case err != nil:
			return "", err
		case length > 0:
			return string(beforeNUL(p.shared.data[:textSize])), nil
		case length != -int32(unix.EBUSY) || attempts == 0:
			return "", failure("bpf_snprintf failed", syscall.Errno(-length))
		}
		runtime.Gosched()
	}
}

// peek returns kernel memory that stays valid until the next call. The size is at most that of data.
func (p *bpfPrograms) peek(address uint64, size int, g guard) ([]byte, error) {
	p.shared.address, p.shared.size, p.shared.guard = address, uint64(size), g
	if result, err := run(p.reader); err != nil {
		return nil, err
	} else if result != 0 {
		return nil, errChanged
	}
	return p.shared.data[:size], nil
}

// read appends any amount of kernel memory to buffer.
func (p *bpfPrograms) read(buffer []byte, address, size uint64, g guard) ([]byte, error) {
	const most = 1 << 28
	if size > most {
		return nil, errChanged
	}
	for step := uint64(len(p.shared.data)); size != 0; address, size = address+step, size-step {
		if size < step {
			step = size
		}
		part, err := p.peek(address, int(step), g)
		if err != nil {
			return nil, err
		}
		buffer = append(buffer, part...)
	}
	return buffer, nil
}

// withCopy lends use a large copy of constant memory, outside the Go heap so that it is gone afterwards.
func (p *bpfPrograms) withCopy(start, end uint64, use func([]byte) error) error {
	if end <= start || end-start > 1<<28 {
		return errLayout
	}
	buffer, err := unix.Mmap(-1, 0, int(end-start), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
	if err != nil {
		return failure("cannot allocate memory", err)
	}
	defer unix.Munmap(buffer)
	if _, err := p.read(buffer[:0], start, end-start, guard{}); err != nil {
		return errLayout
	}
	return use(buffer)
}
