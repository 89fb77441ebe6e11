// Package sandbox has the Linux kernel enforce a gate's policy on a command and
// all that it starts, so that Read(./.env) also stops a script. It needs bubblewrap.
//
//	box, err := sandbox.Wrap(gate, cmd, sandbox.Options{})
//	if err != nil {
//		return err
//	}
//	err = errors.Join(cmd.Run(), box.Close())
//
// To open the proxy's port, to share a terminal and to clean up after being
// killed, the package runs the program's own executable again. That copy does
// its work while packages are initialised, and never reaches main.
package sandbox

import (
	"errors"
	"os/exec"
	"slices"
	"strings"

	"github.com/callgate/callgate"
)

// ErrUnavailable is wrapped by an error that says why this machine has no sandbox, and what would give it one.
var ErrUnavailable = errors.New("the sandbox is not available")

// Options adjust a sandbox. The zero value is the strictest.
type Options struct {
	// DeniesOnly hides what Read rules deny and freezes what Edit rules deny, but confines neither other writes nor the network.
	DeniesOnly bool
	// TempDir is a folder for temporary files and caches that outlasts the command. If empty, they are in memory.
	TempDir string
	// Terminal keeps the command on the caller's terminal. The caller must ignore SIGINT
	// and SIGQUIT when it starts the command, or Ctrl-C would end the sandbox around it.
	Terminal bool
}

// A Box is the sandbox of one command.
type Box struct {
	plan  *Plan
	cmd   *exec.Cmd
	proxy *proxy
	system
}

// Wrap changes a command that has not started, so that it runs in a sandbox
// made from the gate's rules and mode as they are now. Start it soon, and close
// the box when it has ended. After an error the command cannot be started.
// The command line itself is not judged: that is [callgate.Gate.Decide].
func Wrap(gate *callgate.Gate, cmd *exec.Cmd, opts Options) (*Box, error) {
	b := &Box{cmd: cmd}
	if cmd.Err == nil {
		b.plan, cmd.Err = Describe(gate, opts)
	}
	if cmd.Err == nil {
		cmd.Env = b.plan.environ(cmd.Environ())
		cmd.Err = b.wrap()
	}
	if cmd.Err != nil {
		b.release()
		return nil, cmd.Err
	}
	return b, nil
}

// Close ends whatever a confined command has left running, and cleans up. Its
// error says if the sandbox could not be set up, or if a change had to be undone.
// With DeniesOnly, processes go on, and paths that do not exist are no longer covered.
func (b *Box) Close() error {
	defer b.release()
	failure := b.end()
	return errors.Join(failure, b.plan.undo())
}

// Notes say what the settings ask for that is not enforced.
func (b *Box) Notes() []string { return b.plan.Notes }

// Check returns an error that wraps [ErrUnavailable] if this machine cannot make such a sandbox.
func Check(gate *callgate.Gate, opts Options) error { return probe(newPlan(gate, opts)) }

// environ returns the command's environment.
func (p *Plan) environ(env []string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(p.Unset, name)
	})
	return slices.Concat(env, p.scratchVariables(env), p.network.variables())
}
