package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/internal/wire"
)

// sdkFlags are those with which the Agent SDK starts its executable.
type sdkFlags struct {
	input, promptTool string
	mayBypass         bool
}

func (f *sdkFlags) add(set *pflag.FlagSet) {
	set.StringVar(&f.input, "input-format", "text", "the `format`: text, or stream-json to be the Agent SDK's executable")
	set.StringVar(&f.promptTool, "permission-prompt-tool", "", "`stdio` to put questions to the Agent SDK's host")
	set.BoolVar(&f.mayBypass, "allow-dangerously-skip-permissions", false, "let the host change to bypassPermissions")
	// These restrict nothing, so they can be passed over. Any other unknown flag stops the launch.
	for name := range strings.FieldsSeq("verbose no-session-persistence include-partial-messages debug debug-to-stderr") {
		set.Bool(name, false, "")
		set.Lookup(name).Hidden = true
	}
	for name := range strings.FieldsSeq("thinking max-thinking-tokens effort fallback-model") {
		set.String(name, "", "")
		set.Lookup(name).Hidden = true
	}
}

func (f *sdkFlags) check(output string, args []string) error {
	switch streams := f.input == "stream-json"; {
	case !streams && f.input != "text":
		return errors.New("--input-format is text or stream-json")
	case streams && (output != f.input || len(args) > 0):
		return errors.New("--input-format stream-json needs --output-format stream-json, and takes its prompts on standard input")
	case f.promptTool != "" && (f.promptTool != "stdio" || !streams):
		return errors.New("--permission-prompt-tool can only be stdio, with --input-format stream-json")
	}
	return nil
}

func (f *runFlags) serve(ctx context.Context, opts agent.Options) error {
	last, err := wire.Serve(ctx, os.Stdin, os.Stdout, wire.Launch{Options: opts, HostAnswers: f.sdk.promptTool != "", MayBypass: f.sdk.mayBypass, Warn: warn})
	if err == nil && last.Err == nil && f.failOnDenial && len(last.Denials) > 0 {
		return exitStatus(2)
	}
	return errors.Join(err, last.Err)
}

// orRun makes flags with no subcommand mean run, as they do for Claude Code.
func orRun(args []string) []string {
	if len(args) > 0 && strings.HasPrefix(args[0], "-") && !slices.Contains([]string{"-h", "--help", "-v", "--version"}, args[0]) {
		return append([]string{"run"}, args...)
	}
	return args
}
