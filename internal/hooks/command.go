package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/settings"
)

const (
	// maxOutput leaves room for a rewritten input that holds a whole file.
	maxOutput = 8 << 20
	// maxText bounds what a hook says to the model or the person.
	maxText = 10_000
)

// ErrUntrusted is the failure of a hook that is held back for lack of trust.
var ErrUntrusted = errors.New(settings.Untrusted)

// FromSettings returns the hook for a handler in a settings file. Its error is a warning: see [Compile].
func FromSettings(spec settings.Hook, dir, home string, env []string) (*Hook, error) {
	c := command{Hook: spec, dir: dir, env: env}
	name, _, _ := strings.Cut(cmp.Or(spec.Command, spec.Event), "\n")
	if runes := []rune(name); len(runes) > 60 {
		name = string(runes[:59]) + "…"
	}
	h, err := Compile(hook.Hook{
		Event: hook.Event(spec.Event), Matcher: spec.Matcher, If: spec.If, Func: c.run,
		Timeout: spec.Timeout, OnFailure: hook.OnFailure(spec.OnFailure), Name: "`" + name + "`",
	}, spec.Position, dir, home)
	h.stops = true
	if spec.Unusable == settings.Untrusted {
		h.Unusable = ErrUntrusted
	} else if spec.Unusable != "" {
		h.Unusable = errors.New(spec.Unusable)
	}
	if spec.Async {
		h.OnFailure = hook.Continue
		h.Func = func(ctx context.Context, in hook.Input) (hook.Output, error) {
			go func() {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.Timeout)
				defer cancel()
				_, _ = c.run(ctx, in) // a hook in the background cannot decide
			}()
			return hook.Output{}, nil
		}
	}
	return h, err
}

type command struct {
	settings.Hook
	dir string
	env []string
}

func (c command) run(ctx context.Context, in hook.Input) (hook.Output, error) {
	var payload bytes.Buffer
	enc := json.NewEncoder(&payload)
	enc.SetEscapeHTML(false) // hooks look for "&&" and ">" in the text
	if err := enc.Encode(in); err != nil {
		return hook.Output{}, err
	}
	args := []string{"-c", c.Command}
	if c.Args != nil { // through the shell all the same, so that the gate's PATH finds the program
		args = []string{"-c", `exec "$@"`, "sh"}
		for _, word := range slices.Concat([]string{c.Command}, c.Args) {
			args = append(args, strings.ReplaceAll(word, "${CLAUDE_PROJECT_DIR}", c.dir))
		}
	}
	var stdout, stderr boundedBuffer
	cmd := exec.CommandContext(ctx, cmp.Or(c.Shell, proc.Shell), args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.dir, &payload, &stdout, &stderr
	cmd.Env = append(slices.DeleteFunc(slices.Clone(c.env), func(v string) bool { return strings.HasPrefix(v, "OTEL_") }), "CLAUDE_PROJECT_DIR="+c.dir)
	cmd.WaitDelay = 200 * time.Millisecond // for a child that keeps the output open
	proc.Isolate(cmd)

	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	out, parseErr := ParseReply(in.Event, stdout.data)
	if stdout.full {
		parseErr = errors.New("it printed more than 8 MiB")
	}
	complaint := clip(strings.TrimSpace(string(stderr.data)))
	switch {
	case cmd.ProcessState.ExitCode() == 2 && in.Event != hook.PermissionRequest:
		if out.Decision != effect.Deny {
			out = hook.Output{Decision: effect.Deny}
		}
		out.Reason = cmp.Or(out.Reason, complaint)
	case out.Decision == effect.Deny || out.Interrupt:
	case err != nil && complaint != "":
		return out, fmt.Errorf("%w: %s", err, complaint)
	default:
		return out, cmp.Or(err, parseErr)
	}
	return out, nil
}

// A boundedBuffer drops what is past its limit, so that the writer is never blocked.
type boundedBuffer struct {
	data []byte
	full bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	room := maxOutput - len(b.data)
	b.data, b.full = append(b.data, p[:min(len(p), room)]...), b.full || len(p) > room
	return len(p), nil
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}
