package callgate

import (
	"cmp"
	"path"
	"slices"
	"sync"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// A state is all that is loaded. It never changes: a reload or an update swaps it whole.
type state struct {
	given    given
	files    []*settings.File
	trusted  bool
	settings settings.Merged
	config   policy.Config
	policy   *policy.Policy
	// excluded holds sandbox.excludedCommands as allow rules, or is nil.
	excluded *policy.Policy
	hooks    []*hooks.Hook
	warnings []*effect.Problem
	// ifTrusted is nil unless something is held back for lack of trust.
	ifTrusted  func() (*state, error)
	heldAllows bool
}

// given are the rules and directories that come from no file.
type given struct{ session, flags, inline settings.File }

func (c *core) givenRules() given {
	opts := &c.opts
	g := given{
		session: settings.File{Source: effect.Session},
		flags:   settings.File{Source: effect.CLIArg, Directories: slices.Clone(opts.AdditionalDirectories)},
		inline:  settings.File{Source: effect.FlagSettings},
	}
	g.flags.Rules = slices.Concat(rulesFrom("--disallowedTools", Deny, splitAll(opts.DisallowedTools)), rulesFrom("--allowedTools", Allow, splitAll(opts.AllowedTools)))
	p := opts.Permissions
	g.inline.Rules = slices.Concat(rulesFrom("Permissions.Deny", Deny, p.Deny), rulesFrom("Permissions.Ask", Ask, p.Ask), rulesFrom("Permissions.Allow", Allow, p.Allow))
	return g
}

func splitAll(lists []string) (rules []string) {
	for _, list := range lists {
		rules = append(rules, policy.SplitRules(list)...)
	}
	return rules
}

func rulesFrom(label string, behavior Behavior, texts []string) []settings.Rule {
	rules := make([]settings.Rule, len(texts))
	for i, text := range texts {
		rules[i] = settings.Rule{Text: text, Behavior: behavior, Position: effect.Position{File: label}}
	}
	return rules
}

// Reload reads the settings and the record of trust again. After an error the last good policy stays in force.
func (g *Gate) Reload() error {
	g.changing.Lock()
	defer g.changing.Unlock()
	s, err := g.load(g.state.Load().given)
	if err == nil {
		g.state.Store(s)
	}
	return err
}

// load reads the files and compiles them.
func (c *core) load(g given) (_ *state, err error) {
	var files []*settings.File
	if !c.opts.NoSettingsFiles {
		if files, err = c.places.Load(c.sources()); err != nil {
			return nil, err
		}
	}
	if c.opts.Settings != "" {
		flag, err := c.places.Flag(c.opts.Settings)
		if err != nil {
			return nil, err
		}
		files = slices.Insert(files, managedCount(files), flag)
	}
	trusted, warnings := true, []*effect.Problem(nil)
	if !c.opts.Trust && slices.ContainsFunc(files, (*settings.File).NeedsTrust) {
		var record string
		record, warnings = c.places.Trusted()
		trusted = record != ""
	}
	s, err := c.compile(g, files, trusted)
	if err == nil {
		s.warnings = append(s.warnings, warnings...)
	}
	return s, err
}

func managedCount(files []*settings.File) (n int) {
	for n < len(files) && files[n].Source == effect.ManagedSettings {
		n++
	}
	return n
}

func (c *core) compile(g given, files []*settings.File, trusted bool) (_ *state, err error) {
	s := &state{given: g, files: files, trusted: trusted}
	s.settings = settings.Merge(slices.Insert(slices.Clone(files), managedCount(files), &g.session, &g.flags, &g.inline), trusted)
	s.config = c.policyConfig(&s.settings)
	auto, _ := settings.MergeAuto(files) // the classifier reports the error
	s.config.ClassifyAllShell = auto.ClassifyAllShell
	if s.policy, err = policy.Compile(s.config); err != nil {
		return nil, err
	}
	if s.excluded, err = c.compileExcluded(&s.settings.Sandbox); err != nil {
		return nil, err
	}
	for _, f := range files {
		s.warnings = append(s.warnings, f.Warnings...)
		s.heldAllows = s.heldAllows || slices.ContainsFunc(f.Rules, func(r settings.Rule) bool { return r.Behavior == Allow })
	}
	s.warnings = append(s.warnings, s.policy.Warnings()...)
	if !c.opts.NoCommandHooks {
		env := slices.Concat(c.opts.Env, s.settings.Env)
		for _, spec := range s.settings.Hooks {
			if spec.IsCallgate() { // it would only repeat this gate's work
				continue
			}
			h, err := hooks.FromSettings(spec, c.env.Dir, c.env.Home, env)
			if s.hooks = append(s.hooks, h); err != nil {
				s.warnings = append(s.warnings, spec.Problemf("this hook sees every call and can approve none: %v", err))
			}
		}
	}
	s.hooks = append(s.hooks, c.goHooks...)
	if !trusted {
		s.ifTrusted = sync.OnceValues(func() (*state, error) { return c.compile(g, files, true) })
	}
	return s, nil
}

func (c *core) policyConfig(m *settings.Merged) policy.Config {
	config := policy.Config{
		Dir: c.env.Dir, Home: c.env.Home, Guarded: c.places.Guarded(), HasHooks: m.Hooks != nil || c.goHooks != nil,
		BlockReads: m.Locks&settings.BlockReads != 0, BlockWrites: m.Locks&settings.BlockWrites != 0,
	}
	if m.Plans != "" {
		config.Plans = c.places.Abs(m.Plans)
	} else if c.places.Config != "" {
		config.Plans = path.Join(c.places.Config, "plans")
	}
	for _, dir := range m.Directories {
		config.Directories = append(config.Directories, c.places.Abs(dir))
	}
	for _, exempt := range m.ReadExempt {
		config.ReadExempt = append(config.ReadExempt, c.places.Abs(exempt))
	}
	for _, f := range m.Files {
		if path.IsAbs(f.Name) && !slices.Contains(config.Guarded, f.Name) {
			config.Guarded = append(config.Guarded, f.Name)
		}
		config.Rules = appendRules(config.Rules, m, f)
	}
	return config
}

func appendRules(rules []policy.Rule, m *settings.Merged, f *settings.File) []policy.Rule {
	rules = slices.Grow(rules, len(f.Rules))
	for _, r := range f.Rules {
		rules = append(rules, policy.Rule{Text: r.Text, Behavior: r.Behavior, Source: f.Source, Position: r.Position, Message: m.Message(f, r.Text), Root: f.Root})
	}
	return rules
}

// forbids returns the file that disables a mode, or "".
func (s *state) forbids(mode Mode) string {
	var lock settings.Lock
	switch {
	case mode == BypassPermissions && s.has(settings.NoBypass):
		lock = settings.NoBypass
	case mode == Auto && s.has(settings.NoAuto):
		lock = settings.NoAuto
	default:
		return ""
	}
	i := slices.IndexFunc(s.files, func(f *settings.File) bool { return f.Locks&lock != 0 })
	return cmp.Or(s.files[i].Name, "the settings")
}

func (c *core) sources() []Source {
	if c.opts.SettingSources == nil && !c.opts.NoSettingsFiles {
		return []Source{UserSettings, ProjectSettings, LocalSettings}
	}
	return slices.Clone(c.opts.SettingSources)
}

func (c *core) isTrusted() bool {
	if c.opts.Trust || c.opts.NoSettingsFiles {
		return c.opts.Trust
	}
	record, _ := c.places.Trusted()
	return record != ""
}
