package callgate

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// A Subagent says who a child gate is for, and how it is narrower than its parent.
type Subagent struct {
	// ID and Type reach hooks, the callback and each decision.
	ID, Type string
	// PermissionMode is the child's own mode. If empty, it follows the parent's.
	PermissionMode Mode
	// Tools, if not nil, are the only tools that the child has. An entry may be a
	// rule, such as "Bash(git diff *)". Being listed approves nothing.
	Tools []string
	// AllowedTools and DisallowedTools add to the inherited rules, for the child's own verdict.
	AllowedTools, DisallowedTools []string
	// Hooks run after the inherited ones. They cannot approve.
	Hooks []hook.Hook
}

// child is the part of a gate that only a subagent's has.
type child struct {
	parent     *Gate
	agent      Subagent
	agentHooks []*hooks.Hook
	agentRules *settings.File
	// tools holds Subagent.Tools as allow rules, or is nil.
	tools *policy.Policy
	own   atomic.Pointer[ownPolicy]
}

// An ownPolicy is the inherited rules with the child's, compiled for one state.
type ownPolicy struct {
	of     *state
	config policy.Config
	policy *policy.Policy
}

// A view is what one gate of a family judges by.
type view struct {
	policy     *policy.Policy
	config     *policy.Config
	mode       Mode
	heldAllows bool
}

// Child returns the gate for a subagent. A call gets the stricter of the child's
// own verdict and the one that the parent would give at that moment, and nobody
// is asked twice. So a child is never more permissive, even under bypassPermissions.
func (g *Gate) Child(agent Subagent) (*Gate, error) {
	c := &Gate{core: g.core}
	c.parent, c.agent = g, agent
	label := "subagent " + agent.Type
	if rules := slices.Concat(rulesFrom(label, Deny, splitAll(agent.DisallowedTools)), rulesFrom(label, Allow, splitAll(agent.AllowedTools))); len(rules) > 0 {
		c.agentRules = &settings.File{Source: effect.Session, Rules: rules}
	}
	own, err := g.compileHooks(agent.Hooks)
	if err != nil {
		return nil, err
	}
	for _, h := range own {
		h.TightenOnly = true
	}
	c.agentHooks = slices.Concat(g.agentHooks, own)
	if err := c.restrictTools(label); err != nil {
		return nil, err
	}
	if agent.PermissionMode != "" {
		if err := c.SetMode(agent.PermissionMode); err != nil {
			return nil, err
		}
	}
	if _, err := c.view(g.state.Load()); err != nil {
		return nil, err
	}
	return c, nil
}

func (g *Gate) restrictTools(label string) (err error) {
	names := splitAll(g.agent.Tools)
	if g.agent.Tools == nil || slices.Contains(names, "*") {
		return nil
	}
	s := g.state.Load()
	config := policy.Config{Dir: s.config.Dir, Home: s.config.Home, Directories: s.config.Directories}
	config.Rules = appendRules(nil, &s.settings, &settings.File{Rules: rulesFrom(label, Allow, names)})
	if g.tools, err = policy.Compile(config); err == nil && len(g.tools.Warnings()) > 0 {
		err = fmt.Errorf("its list of tools cannot be read: %w", g.tools.Warnings()[0])
	}
	return err
}

func (g *Gate) view(s *state) (view, error) {
	if g.parent == nil {
		return view{s.policy, &s.config, g.modeIn(s), s.heldAllows}, nil
	}
	by, err := g.parent.view(s)
	if by.mode = g.modeIn(s); err != nil || g.agentRules == nil {
		return by, err
	}
	own := g.own.Load()
	if own == nil || own.of != s {
		own = &ownPolicy{of: s, config: *by.config}
		own.config.Rules = appendRules(slices.Clip(own.config.Rules), &s.settings, g.agentRules)
		if own.policy, err = policy.Compile(own.config); err != nil {
			return by, err
		}
		g.own.Store(own)
	}
	by.policy, by.config = own.policy, &own.config
	return by, nil
}

// listsTool reports whether a tool is among those of this gate and all above it.
func (g *Gate) listsTool(tool string) bool {
	return g == nil || (g.tools == nil || g.tools.Names(tool)) && g.parent.listsTool(tool)
}

// listsCall reports whether this gate's list of tools covers a call.
func (g *Gate) listsCall(call Call, effects []effect.Effect) bool {
	if g.tools == nil {
		return true
	}
	s := g.tools.Judge(call, effects)
	cover := s.Cover(false)
	return cover.Rule != nil && cover.Gaps == nil && !cover.Opens
}
