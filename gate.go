package callgate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/internal/shell"
	"github.com/callgate/callgate/policy"
)

// A Gate decides tool calls. It is safe for concurrent use.
type Gate struct {
	*core
	// mode is nil in a child that follows its parent.
	mode atomic.Pointer[Mode]
	child
}

// core is what a gate shares with its children.
type core struct {
	opts    Options
	places  settings.Places
	env     shell.Env
	goHooks []*hooks.Hook

	state atomic.Pointer[state]
	// changing serialises reloads and updates.
	changing sync.Mutex
	// asking is full while a person is being asked.
	asking chan struct{}
}

// New reads the settings and returns a gate. Settings that would lose a deny
// or ask rule are an error, an [*effect.Problem] with its file and line.
func New(opts Options) (*Gate, error) {
	c, err := newCore(opts)
	if err != nil {
		return nil, err
	}
	s, err := c.load(c.givenRules())
	if err != nil {
		return nil, err
	}
	c.state.Store(s)
	g := &Gate{core: c}
	mode, err := effect.ParseMode(string(cmp.Or(opts.PermissionMode, s.settings.Mode, Default)))
	if err != nil {
		return nil, err
	}
	if lock := s.forbids(mode); lock != "" { // an administrator's lock should not stop the agent from starting
		s.warnings = append(s.warnings, effect.Position{File: lock}.Problemf("%s mode is disabled, so the mode is default", mode))
		mode = Default
	}
	if err := g.SetMode(mode); err != nil {
		return nil, err
	}
	return g, nil
}

func newCore(opts Options) (*core, error) {
	if opts.Env = slices.Clone(opts.Env); opts.Env == nil {
		opts.Env = os.Environ()
	}
	opts.SettingSources, opts.ToolEffects = slices.Clone(opts.SettingSources), maps.Clone(opts.ToolEffects)
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	c := &core{opts: opts, asking: make(chan struct{}, 1)}
	c.env = shell.Env{Dir: filepath.ToSlash(dir), Exported: make(map[string]bool, len(opts.Env))}
	for _, variable := range opts.Env {
		name, _, _ := strings.Cut(variable, "=")
		c.env.Exported[name] = true
	}
	if home := cmp.Or(opts.Home, c.getenv("HOME"), c.getenv("USERPROFILE")); home != "" {
		c.env.Home = settings.Places{Dir: c.env.Dir}.Abs(home)
	}
	if c.places = settings.Locate(c.env.Dir, c.env.Home, c.getenv); opts.ManagedDir != "" {
		c.places.Managed = c.places.Abs(opts.ManagedDir)
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	c.goHooks, err = c.compileHooks(opts.Hooks)
	return c, err
}

func (c *core) getenv(name string) string {
	value, _ := proc.Getenv(c.opts.Env, name)
	return value
}

func (c *core) validate() error {
	opts := &c.opts
	for _, source := range opts.SettingSources {
		if source != UserSettings && source != ProjectSettings && source != LocalSettings {
			return fmt.Errorf("unknown setting source %q: use UserSettings, ProjectSettings or LocalSettings", source)
		}
	}
	if opts.NoSettingsFiles && (len(opts.SettingSources) > 0 || opts.Settings != "" && !settings.IsInline(opts.Settings)) {
		return errors.New("NoSettingsFiles cannot go with SettingSources or the path of a settings file")
	}
	for _, dir := range opts.AdditionalDirectories {
		if dir == "" || !paths.IsDir(c.places.Abs(dir)) {
			return fmt.Errorf("the additional directory %q is not a directory", dir)
		}
	}
	return nil
}

func (c *core) compileHooks(specs []hook.Hook) (compiled []*hooks.Hook, _ error) {
	for i, spec := range specs {
		spec.Name = cmp.Or(spec.Name, fmt.Sprintf("Hooks[%d]", i))
		h, err := hooks.Compile(spec, effect.Position{}, c.env.Dir, c.env.Home)
		switch {
		case err != nil:
			return nil, fmt.Errorf("hook %s: %w", spec.Name, err)
		case spec.Func == nil || !slices.Contains([]hook.Event{hook.PreToolUse, hook.PermissionRequest, hook.PermissionDenied, hook.PostToolUse, hook.PostToolUseFailure}, spec.Event):
			return nil, fmt.Errorf("hook %s needs a Func and one of the events in package hook", spec.Name)
		case spec.OnFailure != hook.Ask && spec.OnFailure != hook.Block && spec.OnFailure != hook.Continue:
			return nil, fmt.Errorf("hook %s: unknown OnFailure %q", spec.Name, spec.OnFailure)
		}
		compiled = append(compiled, h)
	}
	return compiled, nil
}

// Mode returns the mode in force.
func (g *Gate) Mode() Mode { return g.modeIn(g.state.Load()) }

// modeIn returns the mode under a policy, whose locks may have come since the mode was set.
func (g *Gate) modeIn(s *state) Mode {
	mode := g.mode.Load()
	switch {
	case mode == nil:
		return g.parent.modeIn(s)
	case s.forbids(*mode) != "":
		return Default
	}
	return *mode
}

// SetMode changes the mode for the calls that follow. It refuses a mode that the
// settings disable, and returns [ErrRestrictedBypass] as [New] would.
func (g *Gate) SetMode(mode Mode) error {
	mode, err := g.checkMode(mode)
	if err == nil {
		g.mode.Store(&mode)
	}
	return err
}

func (g *Gate) checkMode(mode Mode) (Mode, error) {
	mode, err := effect.ParseMode(string(mode))
	if err != nil {
		return "", err
	}
	if file := g.state.Load().forbids(mode); file != "" {
		return "", fmt.Errorf("%s mode is disabled by %s", mode, file)
	}
	listed := g.parent == nil && len(splitAll(g.opts.AllowedTools)) > 0 || len(splitAll(g.agent.AllowedTools)) > 0
	if mode == BypassPermissions && listed && !g.opts.DisposableEnvironment {
		return "", ErrRestrictedBypass
	}
	return mode, nil
}

// Tools returns the names, of those given, that may be offered to the model.
func (g *Gate) Tools(names []string) []string {
	s := g.state.Load()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return g.withholds(s, builtin.Current(name)).standing == denied })
}

// withholds returns a denial if the model should not see a tool at all.
func (g *Gate) withholds(s *state, tool string) verdict {
	by, err := g.view(s)
	if err != nil {
		return failure(err)
	}
	if rule := by.policy.Removes(tool); rule != nil {
		return withheld(tool, rule, "a deny rule removes the tool")
	}
	switch {
	case !g.listsTool(tool):
		return withheld(tool, nil, "the tool is not among the subagent's")
	case s.has(settings.NoPrompts) && (tool == "AskUserQuestion" || tool == "EnterPlanMode" || tool == "ExitPlanMode"):
		return withheld(tool, nil, "denyInsteadOfPrompting is set")
	case s.has(settings.BlockWrites) && (tool == "EnterWorktree" || tool == "ExitWorktree"):
		return withheld(tool, nil, "blockWritesOutsideWorkingDirectories is set")
	}
	return verdict{}
}

// Hides reports whether the tool Grep or Glob must leave a file out of its
// results, because a deny or ask rule names it or what it links to.
func (g *Gate) Hides(tool, file string) bool {
	by, err := g.view(g.state.Load())
	file = g.places.Abs(file)
	return err != nil || by.policy.Hides(tool, file) || by.policy.Hides(tool, paths.Real(file))
}

// Policy returns the compiled rules that are in force.
func (g *Gate) Policy() *policy.Policy {
	s := g.state.Load()
	if by, err := g.view(s); err == nil {
		return by.policy
	}
	return s.policy
}

// Warnings returns what was skipped, or looks mistaken, in the settings.
func (g *Gate) Warnings() []*effect.Problem { return slices.Clone(g.state.Load().warnings) }

// An Outcome is how a call that ran has ended.
type Outcome struct {
	// Response is the tool's result as JSON. It is ignored if Err is set.
	Response json.RawMessage
	Err      error
	Duration time.Duration
}

// AfterUse runs the PostToolUse or PostToolUseFailure hooks for a call, whose input
// should be the one that ran. Their additions for the model and the person are joined in the result.
func (g *Gate) AfterUse(ctx context.Context, call Call, outcome Outcome) hook.Output {
	call.Tool = builtin.Current(call.Tool)
	r := g.runner(g.state.Load(), call)
	if r == nil {
		return hook.Output{}
	}
	event := hook.PostToolUse
	if r.Payload.Response, r.Payload.DurationMS = outcome.Response, outcome.Duration.Milliseconds(); outcome.Err != nil {
		event, r.Payload.Response, r.Payload.Error = hook.PostToolUseFailure, nil, outcome.Err.Error()
	}
	a := r.Fire(ctx, event, call.Input)
	return hook.Output{
		UpdatedOutput: a.UpdatedOutput, Interrupt: a.Interrupt,
		AdditionalContext: strings.Join(r.Context, "\n"), SystemMessage: strings.Join(r.Notices, "\n"),
	}
}
