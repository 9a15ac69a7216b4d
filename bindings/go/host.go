// SPDX-License-Identifier: MIT

package ksymres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// number reads an unsigned number of 1, 2, 4 or 8 bytes in the kernel's byte order, which is ours.
func number(data []byte) uint64 {
	var aligned uint64
	copy((*[8]byte)(unsafe.Pointer(&aligned))[:], data)
	if one := uint16(1); *(*byte)(unsafe.Pointer(&one)) == 0 {
		return aligned >> (64 - 8*len(data))
	}
	return aligned
}

func beforeNUL(data []byte) []byte {
	if end := bytes.IndexByte(data, 0); end >= 0 {
		return data[:end]
	}
	return data
}

func failure(action string, err error) error {
	errno := syscall.EIO
	errors.As(err, &errno)
	return &Error{errno, action + ": " + err.Error()}
}

func firstLine(path string) string {
	text, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(text), "\n")
	return line
}

func kernelRelease() string {
	var names unix.Utsname
	_ = unix.Uname(&names)
	return unix.ByteSliceToString(names.Release[:])
}

// buildID returns the ID in a file of ELF notes, or nothing.
func buildID(path string) string {
	const headerSize, gnuBuildID = 12, 3
	notes, _ := os.ReadFile(path)
	for len(notes) >= headerSize {
		nameSize, size := number(notes[0:4]), number(notes[4:8])
		start := headerSize + (nameSize+3)&^3
		end := start + (size+3)&^3
		if end > uint64(len(notes)) {
			break
		}
		if number(notes[8:12]) == gnuBuildID && string(notes[headerSize:][:nameSize]) == "GNU\x00" {
			return hex.EncodeToString(notes[start:][:size])
		}
		notes = notes[end:]
	}
	return ""
}

func moduleBuildID(name string) string {
	return buildID("/sys/module/" + name + "/notes/.note.gnu.build-id")
}

func hasCapSyslog() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[unix.CAP_SYSLOG/32].Effective&(1<<(unix.CAP_SYSLOG%32)) != 0
}

// accessDenied says why the kernel hides its addresses from this process.
func accessDenied() error {
	message := "the kernel hides its addresses from this process, though it has CAP_SYSLOG; " +
		"check the audit log for a security module's refusal"
	if users := firstLine("/proc/self/uid_map"); firstLine("/proc/sys/kernel/kptr_restrict") == "2" {
		message = "kernel.kptr_restrict is 2, which hides kernel addresses even from root; " +
			"to allow them, run: sudo sysctl kernel.kptr_restrict=1"
	} else if users != "" && !strings.HasSuffix(users, " 4294967295") {
		message = "kernel addresses are hidden inside a user namespace; run on the host, with CAP_SYSLOG"
	} else if !hasCapSyslog() {
		message = "seeing kernel addresses needs CAP_SYSLOG; run with sudo, or in a container add " +
			"--cap-add SYSLOG"
	}
	return &Error{syscall.EPERM, message}
}
