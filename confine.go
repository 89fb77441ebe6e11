package callgate

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// This file is what the order needs to know of the sandbox. The gate itself confines nothing.

// SandboxSettings are the "sandbox" keys in force, for package sandbox. They must not be changed.
type SandboxSettings = settings.Sandbox

// SandboxSettings returns the "sandbox" keys in force.
func (g *Gate) SandboxSettings() *SandboxSettings { return &g.state.Load().settings.Sandbox }

const autoAllow = "autoAllowBashIfSandboxed"

// confinement is how a call stands to an enabled sandbox.
type confinement uint8

const (
	unaffected confinement = iota
	confined
	excused  // the settings let it out
	escaping // it asks to be let out
)

func (t *trial) confinement() confinement {
	box := &t.state.settings.Sandbox
	switch {
	case !t.gate.opts.SandboxesBash || t.call.Tool != "Bash" || !box.Is("enabled", true):
		return unaffected
	case t.isExcluded():
		return excused
	case t.call.Input["dangerouslyDisableSandbox"] != true || box.Is("allowUnsandboxedCommands", false):
		return confined
	case box.Is("allowUnsandboxedCommands", true):
		return excused
	}
	return escaping
}

func (t *trial) sandboxApproves(mode Mode) bool {
	return (mode == Default || mode == AcceptEdits) && t.confinement() == confined && t.state.settings.Sandbox.Is(autoAllow, true)
}

// isExcluded reports whether excludedCommands covers each command of the line, and the shell does nothing besides.
func (t *trial) isExcluded() bool {
	if t.state.excluded == nil || slices.ContainsFunc(t.effects, func(e effect.Effect) bool { return e.Redirect || e.Kind == effect.Enter }) {
		return false
	}
	line, s := t.call.Input.String("command"), t.state.excluded.Judge(t.call, t.effects)
	cover := s.Cover(false)
	return cover.Rule != nil && cover.Gaps == nil && !cover.Opens && !strings.Contains(line, "$(") && !strings.Contains(line, "`")
}

func (c *core) compileExcluded(box *SandboxSettings) (*policy.Policy, error) {
	config := policy.Config{Dir: c.env.Dir, Home: c.env.Home}
	for _, e := range box.List("excludedCommands") {
		if !strings.ContainsAny(e.Value, " *") { // a program's name stands for all its uses
			e.Value += " *"
		}
		config.Rules = append(config.Rules, policy.Rule{Text: "Bash(" + e.Value + ")", Behavior: Allow, Position: e.Position})
	}
	if config.Rules == nil {
		return nil, nil
	}
	return policy.Compile(config)
}
