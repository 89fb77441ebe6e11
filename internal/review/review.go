// Package review examines a policy before it runs: lint, explain, test, diff and init.
//
// It reads files as though trusted, and runs no hook. Every example call that
// it returns has been put through a gate.
package review

import (
	"context"
	"path"
	"slices"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// A Subject is a policy under review.
type Subject struct {
	// Mode is the one that it starts in.
	Mode  callgate.Mode
	files []*settings.File
	rules []policy.Rule
	// name, if set, is what to call settings that were given as text.
	name  string
	opts  callgate.Options
	gates map[callgate.Mode]*callgate.Gate
}

// inline is the name that a gate gives settings that come as text.
const inline = "--settings"

// Open returns the policy that a gate with these options would have.
func Open(opts callgate.Options) (*Subject, error) {
	opts.Trust, opts.NoCommandHooks, opts.DisposableEnvironment = true, true, true
	gate, err := callgate.New(opts)
	if err != nil {
		return nil, err
	}
	s := &Subject{Mode: gate.Mode(), rules: gate.Policy().Rules(), name: inline, opts: opts, gates: map[callgate.Mode]*callgate.Gate{gate.Mode(): gate}}
	for _, name := range gate.Workspace().Files {
		var f *settings.File
		if name == inline {
			f, err = settings.Parse(name, effect.FlagSettings, []byte(opts.Settings))
		} else {
			f, err = settings.Read(name, effect.UserSettings) // the source that may say the most
		}
		if err != nil {
			return nil, err
		}
		s.files = append(s.files, f)
	}
	return s, nil
}

// OpenText returns the policy of one settings file alone, for the project in dir.
func OpenText(name, text, dir string, base callgate.Options) (*Subject, error) {
	f, err := settings.Parse(name, effect.UserSettings, []byte(text))
	if err != nil {
		return nil, err
	}
	base.Dir, base.NoSettingsFiles, base.Settings = dir, true, text+"\n"
	if !settings.IsInline(base.Settings) || len(f.Keys) == 0 {
		base.Settings = ""
	}
	s, err := Open(base)
	if problem, ok := err.(*effect.Problem); ok { //nolint:errorlint // it is changed in place
		problem.File = name
	}
	if err != nil {
		return nil, err
	}
	s.name, s.files = name, []*settings.File{f}
	return s, nil
}

// OpenFile is [OpenText] for a file on disk. One in a .claude folder is taken for that folder's project.
func OpenFile(name string, places settings.Places, base callgate.Options) (*Subject, error) {
	file := places.Abs(name)
	if file == places.Path(effect.UserSettings) { // whose paths start from its own folder
		base.Dir, base.SettingSources = places.Dir, []callgate.Source{callgate.UserSettings}
		return Open(base)
	}
	text, err := settings.ReadText(file)
	if err != nil {
		return nil, err
	}
	dir := places.Dir
	if path.Base(path.Dir(file)) == ".claude" {
		dir = path.Dir(path.Dir(file))
	}
	return OpenText(file, text, dir, base)
}

// at returns where a rule is written.
func (s *Subject) at(r *policy.Rule) effect.Position {
	at := r.Position
	if at.File == inline {
		at.File = s.name
	}
	return at
}

func (s *Subject) gate(mode callgate.Mode) *callgate.Gate {
	if s.gates[mode] == nil {
		opts := s.opts
		opts.PermissionMode = mode
		gate, err := callgate.New(opts)
		if err != nil { // the files have changed since they loaded
			return s.gates[s.Mode]
		}
		s.gates[mode] = gate
	}
	return s.gates[mode]
}

func (s *Subject) policy() *policy.Policy { return s.gate(s.Mode).Policy() }

func (s *Subject) check(mode callgate.Mode, call callgate.Call) callgate.Decision {
	return s.gate(mode).Check(context.Background(), call)
}

// An Example is a call and the verdict that the gate gave it.
type Example struct {
	Call    string            `json:"call"`
	Mode    callgate.Mode     `json:"mode"`
	Verdict callgate.Behavior `json:"verdict"`
}

// example returns the first of the calls whose decision is as wanted, or nil.
func (s *Subject) example(mode callgate.Mode, calls []callgate.Call, wanted func(callgate.Decision) bool) *Example {
	for _, call := range calls {
		if d := s.check(mode, call); d.Step != callgate.StepError && wanted(d) {
			return &Example{builtin.Format(call), d.Mode, d.Behavior}
		}
	}
	return nil
}

func allowed(d callgate.Decision) bool { return d.Allowed() }

func anyRule(*policy.Rule) bool { return true }

func strictness(b callgate.Behavior) int {
	return slices.Index([]callgate.Behavior{callgate.Allow, callgate.Ask, callgate.Deny}, b)
}

func bash(commands ...string) (calls []callgate.Call) {
	for _, command := range commands {
		calls = append(calls, builtin.Example("Bash", command))
	}
	return calls
}
