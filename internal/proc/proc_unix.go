//go:build !windows

package proc

import (
	"os/exec"
	"syscall"
)

// Shell is the system's shell.
const Shell = "/bin/sh"

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// KillGroup ends an isolated command that has started, and its children.
func KillGroup(cmd *exec.Cmd) error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// GroupLives reports whether a child of an isolated command is still running.
func GroupLives(cmd *exec.Cmd) bool { return syscall.Kill(-cmd.Process.Pid, 0) == nil }
