//go:build !windows

package proc

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

// Shell is the system's shell.
const Shell = "/bin/sh"

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// KillGroup ends an isolated command that has started, and its children.
func KillGroup(cmd *exec.Cmd) error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// GroupLives reports whether a child of an isolated command is still running.
func GroupLives(cmd *exec.Cmd) bool { return syscall.Kill(-cmd.Process.Pid, 0) == nil }

// Forwarded returns the signals that a program passes on to a command that it runs in its own place.
// One that it was started to ignore, as by nohup, stays ignored.
func Forwarded() []os.Signal {
	return slices.DeleteFunc([]os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}, signal.Ignored)
}
