package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
	"github.com/callgate/callgate/sandbox"
)

// The exit statuses that are not the command's, as env and timeout have them.
const (
	statusNoSandbox exitStatus = 125
	statusRefused   exitStatus = 126
	statusNotFound  exitStatus = 127
)

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND...",
		Short: "Run a command in a sandbox made from the policy",
		Long: `Run a command in a Linux sandbox made from the policy. It cannot read what Read rules deny. It can write
only in the working directories and $TMPDIR, and not what Edit rules deny. It can reach only the allowed domains.

The exit status is the command's, or 125 if there is no sandbox, 126 if the command is denied or cannot be run,
and 127 if it is not found.`,
		Example: "  callgate exec -- npm test\n  callgate exec --dry-run",
	}
	flags := addGateFlags(cmd)
	dryRun := cmd.Flags().BoolP("dry-run", "n", false, "only show what is enforced")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags.opts.NoCommandHooks = true
		fromProject(&flags.opts)
		gate, err := flags.gate()
		switch {
		case err != nil:
		case *dryRun:
			return showPlan(gate)
		case len(args) == 0:
			err = errors.New("no command given: try callgate exec -- npm test")
		default:
			err = confine(cmd.Context(), gate, args)
		}
		if _, isStatus := errors.AsType[exitStatus](err); err == nil || isStatus {
			return err
		}
		complain(err)
		return statusNoSandbox
	}
	return cmd
}

// fromProject keeps a project's denies in force for a command that starts in one of its folders.
func fromProject(opts *callgate.Options) {
	here := localPlaces(".")
	dir := settings.ProjectOf(here.Dir, here.Home)
	if info, err := os.Stat(dir); err != nil || dir == here.Dir || info.Mode()&0o002 != 0 { // anyone can put settings in /tmp
		return
	}
	if opts.Dir = dir; opts.Settings != "" && !settings.IsInline(opts.Settings) {
		opts.Settings = here.Abs(opts.Settings)
	}
	for i, more := range opts.AdditionalDirectories {
		opts.AdditionalDirectories[i] = here.Abs(more)
	}
}

func confine(ctx context.Context, gate *callgate.Gate, args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	if _, err := exec.LookPath(args[0]); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		complain(fmt.Errorf("%s: command not found", args[0]))
		return statusNotFound
	} else if err = cmp.Or(err, checkCommandRules(ctx, gate, args)); err != nil {
		complain(err)
		return statusRefused
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, gate.Workspace().Env
	opts := sandbox.Options{Terminal: slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, isTerminal)}
	signals, listening := make(chan os.Signal, 8), make(chan struct{})
	go func() { // it takes as long as the plan
		defer close(listening)
		if signal.Notify(signals, proc.Forwarded()...); opts.Terminal {
			signal.Ignore(os.Interrupt, syscall.SIGQUIT) // the terminal sends these to the command itself
		}
	}()
	if !opts.Terminal {
		proc.Isolate(cmd)
	}
	box, err := sandbox.Wrap(gate, cmd, opts)
	if <-listening; err != nil {
		return err
	}
	warn(box.Notes())
	if err = cmd.Start(); err == nil {
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		for waiting := true; waiting; {
			select {
			case s := <-signals:
				_ = box.Signal(s) // it may just have ended
			case err = <-ended:
				waiting = false
			}
		}
	}
	warn(box.Refused())
	if closeErr := box.Close(); closeErr != nil || cmd.ProcessState == nil {
		return cmp.Or(closeErr, err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + status.Signal())
	}
	return exitStatus(cmd.ProcessState.ExitCode())
}

// checkCommandRules applies the deny rules on commands, which the kernel cannot. Paths are left to the kernel.
func checkCommandRules(ctx context.Context, gate *callgate.Gate, args []string) error {
	rules := slices.DeleteFunc(slices.Clone(gate.Policy().Rules()), func(r policy.Rule) bool { return r.Behavior != callgate.Deny || !r.IsAboutCommands() })
	if len(rules) == 0 {
		return nil
	}
	ws := gate.Workspace()
	opts := callgate.Options{NoSettingsFiles: true, PermissionMode: callgate.BypassPermissions, Dir: ws.Dir, Env: ws.Env}
	for _, r := range rules {
		opts.Permissions.Deny = append(opts.Permissions.Deny, r.Text)
	}
	commands, err := callgate.New(opts)
	if err != nil {
		return err
	}
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i], err = syntax.Quote(arg, syntax.LangBash); err != nil {
			return err
		}
	}
	d := commands.Check(ctx, callgate.Call{Tool: "Bash", Dir: localPlaces(".").Dir, Input: callgate.Input{"command": strings.Join(words, " ")}})
	pastLimit := d.Step == callgate.StepFloor && d.Matched == "Bash" // the floor otherwise names a part of the line
	if d.Step == callgate.StepError || pastLimit {
		return errors.New("the command cannot be checked against the deny rules: " + d.Reason)
	}
	if d.Behavior != callgate.Deny || d.Rule == nil {
		return nil
	}
	rule := rules[slices.Index(opts.Permissions.Deny, d.Rule.Text)]
	return errors.New(strings.TrimSpace(fmt.Sprintf("`%s` is denied by %s. %s", oneLine(d.Matched, 200), ruleText(&rule), rule.Message)))
}

func showPlan(gate *callgate.Gate) error {
	plan, err := sandbox.Describe(gate, sandbox.Options{})
	if err != nil {
		return err
	}
	st := styleFor(os.Stdout)
	row := func(label, what, why string) {
		fmt.Printf("%-10s %-24s %s\n", label, visible(what), st.paint(dim, visible(why)))
	}
	for _, access := range []sandbox.Access{sandbox.Writable, sandbox.ReadOnly, sandbox.Hidden} {
		var missing []string
		for _, place := range plan.Places {
			switch {
			case place.Access != access || place.Why == "":
			case place.Missing:
				missing = append(missing, shortPath(place.Path))
			default:
				row(string(access), cmp.Or(shortPath(place.Path), "."), place.Why)
			}
		}
		if access == sandbox.Writable {
			row(string(access), "$TMPDIR", "in memory, for temporary files and caches")
		} else if missing != nil {
			row("absent", strings.Join(missing, " "), "cannot be created")
		}
	}
	for _, h := range plan.Hosts {
		label := map[bool]string{true: "reachable", false: "refused"}[h.Allowed]
		row(label, strings.TrimSuffix(h.Pattern+":"+h.Port, ":"), h.Why)
	}
	row("refused", "any other host", "")
	if !gate.SandboxSettings().Is("network.allowAllUnixSockets", true) {
		row("refused", "Unix sockets", "")
	}
	for _, name := range plan.Unset {
		row("unset", "$"+name, "sandbox.credentials.envVars")
	}
	for _, note := range plan.Notes {
		row("note", shortPath(note), "")
	}
	if err := sandbox.Check(gate, sandbox.Options{}); err != nil {
		row("note", err.Error(), "")
	}
	return nil
}
