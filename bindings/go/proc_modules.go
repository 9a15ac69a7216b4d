// SPDX-License-Identifier: MIT

package ksymres

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

type listedModule struct {
	name    string
	base    uint64
	settled bool // it has loaded, and dropped its init regions
}

// moduleList follows /proc/modules.
type moduleList struct {
	modules []listedModule
	state   fingerprint
	settled bool

	// A module sends a uevent when it has loaded, and another before its memory is freed. So while this
	// count stands still, settled modules stay; one that is still loading may have joined them.
	uevents    int
	lastUevent [24]byte

	// Without /sys, only the uevents themselves tell two loads of a module apart.
	socket   int
	removals uint64
}

func (l *moduleList) open() {
	l.uevents, _ = unix.Open("/sys/kernel/uevent_seqnum", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if l.socket = -1; l.uevents < 0 {
		l.socket, _ = unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC,
			unix.NETLINK_KOBJECT_UEVENT)
		_ = unix.Bind(l.socket, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: 1})
	}
}

func (l *moduleList) close() {
	unix.Close(l.uevents)
	unix.Close(l.socket)
}

// Uevents that were lost count as a removal.
func (l *moduleList) countRemovals() {
	for start := make([]byte, 32); l.socket >= 0; {
		size, err := unix.Read(l.socket, start)
		if err == unix.ENOBUFS || err == nil && strings.HasPrefix(string(start[:size]), "remove@/module/") {
			l.removals++
		} else if err != nil {
			return
		}
	}
}

func (l *moduleList) refresh() error {
	var count [len(l.lastUevent)]byte
	if _, err := unix.Pread(l.uevents, count[:], 0); err == nil && l.settled && count == l.lastUevent {
		return nil
	}
	l.lastUevent = count
	return l.read()
}

func (l *moduleList) read() error {
	l.settled = false
	l.countRemovals()
	text, err := os.ReadFile("/proc/modules")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("cannot read /proc/modules", err)
	}
	l.modules, l.state, l.settled = nil, fingerprint(1).with(l.removals), true
	for _, line := range strings.Split(string(text), "\n") {
		words := strings.Fields(line) // name, size, references, users, state, address
		if len(words) < 6 {
			continue
		}
		module := listedModule{name: words[0]}
		module.base, _ = strconv.ParseUint(words[5], 0, 64)
		// The inode tells two loads of one module apart. The size shrinks when the init regions go.
		var status syscall.Stat_t
		_ = syscall.Stat("/sys/module/"+module.name, &status)
		initSize := firstLine("/sys/module/" + module.name + "/initsize")
		module.settled = words[4] == "Live" && (initSize == "0" || initSize == "")
		l.state = l.state.with(status.Ino).with(module.base)
		for _, letter := range words[0] + words[1] + words[4] + initSize {
			l.state = l.state.with(uint64(letter))
		}
		l.settled = l.settled && module.settled
		l.modules = append(l.modules, module)
	}
	return nil
}
