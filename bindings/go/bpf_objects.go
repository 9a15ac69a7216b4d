// SPDX-License-Identifier: MIT

package ksymres

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// All of this needs CAP_SYS_ADMIN.

func listBPFObjects(command uintptr) (ids []uint32, allowed bool) {
	for attributes := (struct{ start, next uint32 }{}); ; attributes.start = attributes.next {
		if _, errno := bpfCall(command, &attributes); errno != 0 {
			return ids, errno == unix.ENOENT
		}
		ids = append(ids, attributes.next)
	}
}

// bpfObjectState covers the links too, since trampolines come and go with them.
func bpfObjectState() (state fingerprint, allowed bool) {
	programs, allowed := listBPFObjects(unix.BPF_PROG_GET_NEXT_ID)
	links, _ := listBPFObjects(unix.BPF_LINK_GET_NEXT_ID)
	for _, id := range append(append(programs, 0), links...) {
		state = state.with(uint64(id))
	}
	return state, allowed
}

func bpfProgramExists(id uint32) bool {
	fd, errno := bpfCall(unix.BPF_PROG_GET_FD_BY_ID, &id)
	return errno == 0 && unix.Close(fd) == nil
}

// functionLister has the buffers of one request. The kernel gets their addresses as numbers, so it must
// be on the heap.
type functionLister struct {
	info struct { // struct bpf_prog_info, as far as jited_func_lens
		_                     [104]byte
		startCount, sizeCount uint32
		starts, sizes         uint64
	}
	starts [512]uint64 // the kernel allows 256 functions in a program, and adds a hidden one
	sizes  [512]uint32
}

func (l *functionLister) functions(id uint32) (functions []extent) {
	fd, errno := bpfCall(unix.BPF_PROG_GET_FD_BY_ID, &id)
	if errno != 0 {
		return nil
	}
	defer unix.Close(fd)
	l.info = functionLister{}.info
	l.info.startCount, l.info.starts = uint32(len(l.starts)), addressOf(&l.starts)
	l.info.sizeCount, l.info.sizes = uint32(len(l.sizes)), addressOf(&l.sizes)
	_, errno = bpfCall(unix.BPF_OBJ_GET_INFO_BY_FD, &struct {
		fd, size uint32
		info     uint64
	}{uint32(fd), uint32(unsafe.Sizeof(l.info)), addressOf(&l.info)})
	runtime.KeepAlive(l)
	// The kernel clears the pointers if it hides addresses from the caller.
	if errno != 0 || l.info.starts == 0 || l.info.sizes == 0 {
		return nil
	}
	for i := 0; i < int(l.info.startCount) && i < len(l.starts); i++ {
		functions = append(functions, extent{l.starts[i], l.starts[i] + uint64(l.sizes[i])})
	}
	return functions
}
