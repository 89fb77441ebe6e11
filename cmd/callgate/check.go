package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/builtin"
)

// maxLine bounds one call on standard input.
const maxLine = 64 << 20

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [flags] [TOOL] ARG",
		Short: "Decide a tool call, and say why",
		Long: `Decide a tool call by the settings in force, and say why. The call is not run.

ARG is a shell command, or for another TOOL its path, URL or JSON input. With no
call, each line of standard input is one: {"tool_name": …, "tool_input": {…}}.

The exit status is 0 for allow, 2 for deny, 3 for ask and 1 for an error.
With calls on standard input it is 0, whatever the verdicts.`,
		Example: `  callgate check 'git push'
  callgate check Read .env
  callgate check mcp__db__query '{"sql": "select 1"}'
  callgate check --permission-mode dontAsk --allowedTools 'Bash(go test *)' 'go test ./...'`,
	}
	flags := addGateFlags(cmd)
	cmd.Flags().BoolVar(&flags.opts.NoCommandHooks, "no-hooks", false, "run none of the hooks in the settings")
	asJSON := cmd.Flags().Bool("json", false, "print each decision as a line of JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && isTerminal(os.Stdin) {
			return errors.New("no call given: try callgate check 'git push'")
		}
		gate, err := flags.gate()
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		c := checker{gate: gate, out: out, json: *asJSON, style: styleFor(os.Stdout)}
		if len(args) == 0 {
			return c.stream(cmd.Context(), os.Stdin)
		}
		call, err := callFrom(args)
		if err != nil {
			return err
		}
		return c.one(cmd.Context(), call)
	}
	return cmd
}

type checker struct {
	gate  *callgate.Gate
	out   *bufio.Writer
	json  bool
	style style
}

func (c checker) one(ctx context.Context, call callgate.Call) error {
	d := c.gate.Check(ctx, call)
	if err := errors.Join(c.print(call, d), c.out.Flush()); err != nil {
		return err
	}
	switch d.Behavior {
	case callgate.Allow:
		return nil
	case callgate.Ask:
		return exitStatus(3)
	}
	return exitStatus(2)
}

// stream answers each line before it waits for the next, so that a program can converse with it.
func (c checker) stream(ctx context.Context, in io.Reader) error {
	lines := bufio.NewScanner(flushingReader{in, c.out})
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for n := 1; lines.Scan(); n++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		var call callgate.Call
		d := callgate.Decision{Behavior: callgate.Deny, Step: callgate.StepError, Mode: c.gate.Mode()}
		if err := builtin.Decode(line, &call); err != nil {
			d.Reason = fmt.Sprintf("line %d is not a call: %v", n, err)
			d.Message = d.Reason
		} else {
			d = c.gate.Check(ctx, call)
		}
		if err := c.print(call, d); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("a line of standard input is longer than 64 MiB")
	}
	return errors.Join(lines.Err(), c.out.Flush())
}

type flushingReader struct {
	io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

func (c checker) print(call callgate.Call, d callgate.Decision) error {
	if !c.json {
		_, err := c.out.WriteString(c.style.decision(call, d))
		return err
	}
	enc := json.NewEncoder(c.out)
	enc.SetEscapeHTML(false)
	return enc.Encode(d)
}

// callFrom reads "[TOOL] ARG".
func callFrom(args []string) (callgate.Call, error) {
	_, known := builtin.Lookup(args[0])
	switch {
	case len(args) == 1 && !builtin.IsToolName(args[0]):
		return builtin.Example("Bash", args[0]), nil
	case len(args) > 2 || len(args) == 2 && !known && !builtin.IsToolName(args[0]) && !strings.HasPrefix(args[1], "{"):
		return callgate.Call{}, fmt.Errorf("put the command in quotes: callgate check '%s'", strings.Join(args, " "))
	}
	return builtin.ParseCall(args[0], strings.Join(args[1:], ""))
}
