package proc

import "os/exec"

// Shell is the system's shell.
const Shell = "sh"

func detach(*exec.Cmd) {}

// KillGroup ends a command that has started. On Windows its children go on.
func KillGroup(cmd *exec.Cmd) error { return cmd.Process.Kill() }

// GroupLives reports whether a child of an isolated command is known to be still running.
func GroupLives(*exec.Cmd) bool { return false }
