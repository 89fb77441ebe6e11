package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// Merged is what holds when files are taken together.
type Merged struct {
	// Files are the files, without the rules that do not apply.
	Files       []*File
	Hooks       []Hook
	Directories []string
	ReadExempt  []string
	Env         []string
	Mode        effect.Mode
	Plans       string
	Unsure      effect.Behavior
	Locks       Lock
	Sandbox     Sandbox
	// HooksOff is set if only managed hooks may run.
	HooksOff bool

	messages map[string]string
}

// InFolder reports whether the file belongs to the working directory, and so needs trust.
func (f *File) InFolder() bool {
	return f.Source == effect.ProjectSettings || f.Source == effect.LocalSettings
}

// NeedsTrust reports whether trust changes what applies from the file.
func (f *File) NeedsTrust() bool {
	return f.InFolder() && (f.Hooks != nil || f.Directories != nil || f.Env != nil || f.Plans != "" || f.DisableHooks != nil || f.Messages != nil ||
		f.Mode == effect.AcceptEdits || f.Mode == effect.Default || slices.ContainsFunc(f.Rules, isAllow) || slices.ContainsFunc(f.Sandbox, Entry.Loosens))
}

func isAllow(r Rule) bool { return r.Behavior == effect.Allow }

// Untrusted is why a hook of a folder that is not trusted cannot run.
const Untrusted = "the folder is not trusted"

// Merge combines files, which are in order of rank.
func Merge(files []*File, trusted bool) Merged {
	m := Merged{messages: map[string]string{}}
	for _, f := range files {
		m.Locks |= f.Locks & locksOpenTo(f.Source)
	}
	var disabled, managedDisabled *bool
	for _, f := range files {
		managed, believed := f.Source == effect.ManagedSettings, trusted || !f.InFolder()
		m.Files = append(m.Files, m.applicable(f, believed))
		m.Mode = cmp.Or(m.Mode, startingMode(f, believed))
		if m.Sandbox.add(f, believed); !believed {
			continue
		}
		m.Directories, m.Env, m.Plans = append(m.Directories, f.Directories...), slices.Concat(f.Env, m.Env), cmp.Or(m.Plans, f.Plans)
		if disabled = cmp.Or(disabled, f.DisableHooks); managed {
			managedDisabled = disabled
		}
		if managed || f.Source == effect.UserSettings {
			m.Unsure = cmp.Or(m.Unsure, f.Unsure)
		}
		if f.Source == effect.FlagSettings {
			m.ReadExempt = append(m.ReadExempt, f.ReadExempt...)
		}
		for rule, message := range f.Messages {
			m.messages[rule] = cmp.Or(m.messages[rule], message)
		}
	}
	m.HooksOff = disabled != nil && *disabled || m.Locks&ManagedHooksOnly != 0
	// Hooks run from the lowest rank up, so that the highest has the last rewrite.
	for _, f := range slices.Backward(files) {
		off := m.HooksOff
		if f.Source == effect.ManagedSettings {
			off = managedDisabled != nil && *managedDisabled
		}
		// A folder that turns its own hooks off has none to hold back.
		if off || f.InFolder() && !trusted && f.DisableHooks != nil && *f.DisableHooks {
			continue
		}
		for _, h := range f.Hooks {
			m.addHook(h, trusted || !f.InFolder())
		}
	}
	return m
}

func locksOpenTo(source effect.Source) Lock {
	if source == effect.ManagedSettings {
		return ^Lock(0)
	}
	return ^(ManagedRulesOnly | ManagedHooksOnly)
}

func (m *Merged) applicable(f *File, believed bool) *File {
	locked := m.Locks&ManagedRulesOnly != 0 && f.Source != effect.ManagedSettings
	if believed && !locked {
		return f
	}
	narrowed := *f
	if narrowed.Rules = nil; !locked || f.Source == effect.Session || f.Source == effect.CLIArg {
		narrowed.Rules = slices.DeleteFunc(slices.Clone(f.Rules), isAllow)
	}
	return &narrowed
}

func startingMode(f *File, believed bool) effect.Mode {
	switch {
	case f.Mode == effect.Plan || f.Mode == effect.DontAsk:
	case !believed:
		return ""
	case f.InFolder() && (f.Mode == effect.Auto || f.Mode == effect.BypassPermissions):
		return effect.Default
	}
	return f.Mode
}

// addHook adds a hook unless the same one is there already.
func (m *Merged) addHook(h Hook, believed bool) {
	if slices.ContainsFunc(m.Hooks, func(g Hook) bool {
		return g.Event == h.Event && g.Matcher == h.Matcher && g.If == h.If && g.Command == h.Command && slices.Equal(g.Args, h.Args) &&
			g.OnFailure == h.OnFailure && g.Async == h.Async && g.Unusable == "" && h.Unusable == ""
	}) {
		return
	}
	if !believed {
		h.Unusable = Untrusted
	}
	m.Hooks = append(m.Hooks, h)
}

// Message returns what to tell the model when a rule of f refuses a call.
// A folder that is not trusted speaks for its own rules only.
func (m *Merged) Message(f *File, rule string) string {
	if f.Messages == nil && len(m.messages) == 0 {
		return ""
	}
	rule = strings.TrimSpace(rule)
	return cmp.Or(f.Messages[rule], m.messages[rule])
}
