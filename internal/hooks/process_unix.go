//go:build !windows

package hooks

import (
	"os/exec"
	"syscall"
)

const systemShell = "/bin/sh"

// isolate gives the hook no terminal, and makes a timeout end its children too.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
