package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/model"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute
	// Of long output, this much of the beginning and of the end is kept.
	keptOutput = 15_000
	// maxArgument is within what Linux takes as one argument.
	maxArgument = 100_000
)

// A shell runs commands, and remembers those that leave something running.
type shell struct {
	mu        sync.Mutex
	lingering []job
	// temp is made for the first confined command.
	temp string
}

func (s *shell) tool() Tool {
	return Tool{
		Name: "Bash",
		Description: "Runs a command in bash, and returns its output. Each call starts afresh in the working directory: cd and variables do not carry over. " +
			"Write paths and programs out, so that the command can be checked against the user's rules. End a command with & to leave it running.",
		Schema: Schema("command string", "timeout? number Milliseconds; 120000 by default, and at most 600000", "description? string What it does, in a few words",
			"dangerouslyDisableSandbox? boolean Asks the user to run it outside a sandbox that they have enabled"),
		Run: s.run,
	}
}

func (s *shell) run(ctx context.Context, use Use) (model.Content, error) {
	line := use.Input.String("command")
	if use.Input["run_in_background"] == true {
		return nil, errors.New("run_in_background is not supported: end the command with & and send its output to a file")
	}
	timeout := min(maxTimeout, cmp.Or(time.Duration(number(use.Input, "timeout", 0))*time.Millisecond, defaultTimeout))
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the command was ended after %v", timeout))
	defer cancel()

	ws := use.Gate.Workspace()
	cmd := exec.CommandContext(ctx, "bash", "--norc", "--noprofile", "-c", line)
	if len(line) > maxArgument {
		cmd.Args[len(cmd.Args)-1], cmd.Stdin = `eval "$(cat)"`, strings.NewReader(line)
	}
	cmd.Dir, cmd.Env = ws.Dir, append(shellEnv(ws.Env), "PWD="+ws.Dir, "HOME="+ws.Home)
	proc.Isolate(cmd)
	j, err := s.confine(use, cmd)
	if err != nil {
		return nil, fmt.Errorf("the command was not run: %w", err)
	}
	out, err := collect(cmd)
	out += s.finish(j, out)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return nil, fmt.Errorf("Exit code %d\n%s", exit.ExitCode(), out) //nolint:staticcheck // the wording that models know
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", cmp.Or(context.Cause(ctx), err), out)
	}
	return text(out, nil)
}

// shellEnv leaves out the model's key, and what would make bash run anything but the line that was judged.
func shellEnv(env []string) []string {
	return slices.DeleteFunc(proc.WithoutKeys(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "BASH_FUNC_") || slices.Contains([]string{"BASH_ENV", "ENV", "CDPATH", "SHELLOPTS", "BASHOPTS", "GLOBIGNORE", "POSIXLY_CORRECT"}, name)
	})
}

// collect runs a command, and returns its output without waiting for children that keep that open.
func collect(cmd *exec.Cmd) (string, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return "", err
	}
	var out excerpt
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer r.Close()
		_, _ = io.Copy(&out, r) // it goes on reading, so that such a child is not stopped by a closed pipe
	}()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w, w, time.Second
	err = cmd.Start()
	if w.Close(); err == nil {
		err = cmd.Wait()
	}
	select {
	case <-drained:
	case <-time.After(100 * time.Millisecond):
	}
	return out.String(), err
}

// An excerpt keeps the beginning and the end of what is written to it.
type excerpt struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	room := min(len(p), keptOutput-len(e.head))
	e.head, e.tail, e.total = append(e.head, p[:room]...), append(e.tail, p[room:]...), e.total+int64(len(p))
	if extra := len(e.tail) - keptOutput; extra > 0 {
		e.tail = e.tail[:copy(e.tail, e.tail[extra:])]
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	gap := ""
	if lost := e.total - int64(len(e.head)+len(e.tail)); lost > 0 {
		gap = fmt.Sprintf("\n(%d bytes are left out.)\n", lost)
	}
	return strings.ToValidUTF8(strings.TrimRight(string(e.head)+gap+string(e.tail), "\n"), "\uFFFD")
}
