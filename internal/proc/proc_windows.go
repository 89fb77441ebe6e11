package proc

import (
	"os"
	"os/exec"
)

// Shell is the system's shell.
const Shell = "sh"

func detach(*exec.Cmd) {}

// KillGroup ends a command that has started. On Windows its children go on.
func KillGroup(cmd *exec.Cmd) error { return cmd.Process.Kill() }

// GroupLives reports whether a child of an isolated command is known to be still running.
func GroupLives(*exec.Cmd) bool { return false }

// Forwarded returns the signals that a program passes on to a command that it runs in its own place.
func Forwarded() []os.Signal { return []os.Signal{os.Interrupt} }
