package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/host"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/sandbox"
)

// A checkup prints findings under their labels, and notes whether any is a fault.
type checkup struct {
	style  style
	label  string
	faulty bool
}

func (c *checkup) say(format string, args ...any) { c.print("", fmt.Sprintf(format, args...)) }

func (c *checkup) fault(format string, args ...any) {
	c.faulty = true
	c.print(red, fmt.Sprintf(format, args...))
}

func (c *checkup) print(colour colour, text string) {
	fmt.Printf("%s %s\n", c.style.paint(dim, fmt.Sprintf("%-9s", c.label)), c.style.paint(colour, visible(text)))
	c.label = ""
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor [flags]", Short: "Say which settings are in force here, and whether the hook answers", Args: cobra.NoArgs}
	flags := addGateFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		opts, err := flags.options()
		if err != nil {
			return err
		}
		c := &checkup{style: styleFor(os.Stdout), label: "settings"}
		gate, err := callgate.New(opts)
		if err != nil {
			c.fault("%s", shortPath(err.Error()))
		} else {
			c.settings(gate)
		}
		if c.label = "sandbox"; gate != nil {
			c.sandbox(gate)
		}
		c.label = "hook"
		c.hooks(cmd.Context(), gate)
		c.label = "log"
		dir, _ := audit.DefaultDir() // Writable says what is wrong
		if err := audit.Writable(dir); err != nil {
			c.fault("cannot be written: %v", err)
		} else {
			c.say("%s", shortPath(dir))
		}
		if c.faulty {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}

func (c *checkup) settings(gate *callgate.Gate) {
	ws := gate.Workspace()
	for _, file := range ws.Files {
		counts := map[callgate.Behavior]int{}
		for _, r := range gate.Policy().Rules() {
			if r.File == file {
				counts[r.Behavior]++
			}
		}
		c.say("%s: %d deny, %d ask and %d allow rules in force", shortPath(file), counts[callgate.Deny], counts[callgate.Ask], counts[callgate.Allow])
	}
	if ws.Files == nil {
		c.say("none")
	}
	for _, w := range gate.Warnings() {
		c.print(yellow, "warning: "+shortPath(w.Error()))
	}
	c.label = "mode"
	c.say("%s", gate.Mode())
	if c.label = "trust"; gate.Trusted() {
		c.say("this folder is trusted")
	} else {
		c.say("this folder is not trusted, so any allow rules and hooks in it are held back: see `callgate trust`")
	}
}

func (c *checkup) sandbox(gate *callgate.Gate) {
	box := gate.SandboxSettings()
	enabled, whole := box.Get("enabled"), sandbox.Check(gate, sandbox.Options{})
	switch {
	case enabled.Value == "true" && whole != nil:
		c.fault("run and exec stop every command: %v", whole)
	case enabled.Value == "true":
		c.say("run and exec confine commands, as %s says: see `callgate exec --dry-run`", shortPath(enabled.Position.String()))
	case enabled.Value == "false":
		c.say("in run only rules apply, as %s turns the sandbox off", shortPath(enabled.Position.String()))
	case sandbox.Check(gate, sandbox.Options{DeniesOnly: true}) != nil:
		c.say("in run only rules apply")
	default:
		c.say("run hides denied paths from Bash; sandbox.enabled would confine writes and the network too")
	}
	if whole != nil && enabled.Value != "true" {
		c.say("exec stops every command: %v", whole)
	}
	for _, ignored := range box.Ignored {
		c.print(yellow, "warning: "+shortPath(ignored.Error()))
	}
}

func (c *checkup) hooks(ctx context.Context, gate *callgate.Gate) {
	places, found := localPlaces("."), false
	for _, h := range host.All {
		for _, project := range []bool{false, true} {
			file := h.File(places, project)
			if project && file == h.File(places, false) {
				continue
			}
			commands, err := h.Installed(file)
			if err != nil && h != host.Claude { // Claude's files are the settings above
				c.fault("%s: %s", h, shortPath(err.Error()))
			}
			for _, command := range commands {
				found = true
				switch where := string(h) + " (" + shortPath(file) + ")"; {
				case gate == nil:
					c.fault("%s: it stops every call until the settings load", where)
				case h == host.Claude && !gate.RunsCommandHooks():
					c.fault("%s: the settings turn hooks off", where)
				case project && !gate.Trusted():
					c.say("%s: not tried, as the folder is not trusted", where)
				default:
					c.probe(ctx, where, h, command, places)
				}
			}
		}
	}
	if !found {
		c.say("not installed: see `callgate hook install`")
	}
}

// probe puts a critical removal to the hook, which must object to it whatever the rules are. The command is only decided.
func (c *checkup) probe(ctx context.Context, where string, h host.Host, command string, places settings.Places) {
	tool := "Bash"
	if h == host.Gemini {
		tool = "run_shell_command"
	}
	payload, _ := json.Marshal(callgate.Input{"hook_event_name": h.Event(), "cwd": places.Dir, "tool_name": tool, "tool_input": callgate.Input{"command": "rmdir /usr"}})
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, proc.Shell, "-c", command+" --no-log")
	cmd.Stdin = bytes.NewReader(payload)
	out, err := cmd.CombinedOutput()
	if err == nil && (!bytes.Contains(out, []byte("callgate: ")) || bytes.Contains(out, []byte("cannot be judged")) || bytes.Contains(out, []byte("another host"))) {
		err = errors.New("its answer is wrong")
	}
	if err != nil {
		c.fault("%s: %v: %s", where, err, oneLine(strings.TrimSpace(string(out)), 300))
	} else {
		c.say("%s: it answers", where)
	}
}
