// SPDX-License-Identifier: MIT

package ksymres

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// child is a running "ksymres --coprocess". It ends by itself when this process does.
type child struct {
	command  *exec.Cmd
	requests io.Writer
	replies  *bufio.Reader
	messages bytes.Buffer
	stopped  sync.Once
}

func startChild(command []string) (*child, error) {
	c := &child{command: exec.Command(command[0], command[1:]...)}
	c.command.Stderr = &c.messages
	// Ctrl-C is for the tracer, which then still has stacks to name.
	c.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := c.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := c.command.StdoutPipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	// Waiting in the read itself is quicker than through the poller, and stop ends it as well.
	if err := syscall.SetNonblock(int(replies.(*os.File).Fd()), false); err != nil {
		return nil, err
	}
	c.requests, c.replies = requests, bufio.NewReader(replies)
	return c, c.command.Start()
}

func (c *child) exchange(request []byte) ([]byte, error) {
	if _, err := c.requests.Write(request); err != nil {
		return nil, err
	}
	return c.replies.ReadBytes('\n')
}

// stop also ends an exchange that is under way. It returns how the child ended, and what it said.
func (c *child) stop() string {
	c.stopped.Do(func() {
		// The whole group, in case Program is a script around ksymres.
		_ = syscall.Kill(-c.command.Process.Pid, syscall.SIGKILL)
		_ = c.command.Wait()
	})
	return strings.TrimSpace(c.command.ProcessState.String() + "\n" + c.messages.String())
}
