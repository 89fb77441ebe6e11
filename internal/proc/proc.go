// Package proc starts child processes so that they can be ended whole.
package proc

import (
	"os/exec"
	"slices"
	"strings"
)

// Isolate gives a command no terminal and a process group of its own. If it has
// a context, the end of that ends the group.
func Isolate(cmd *exec.Cmd) {
	detach(cmd)
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return KillGroup(cmd) }
	}
}

// WithoutKeys returns an environment without the model's credentials.
func WithoutKeys(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "ANTHROPIC_") || strings.HasPrefix(name, "CLAUDE_CODE_OAUTH_")
	})
}

// Getenv returns the last value of a variable in an environment.
func Getenv(env []string, name string) (string, bool) {
	for _, variable := range slices.Backward(env) {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value, true
		}
	}
	return "", false
}
