package callgate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/internal/shell"
)

// A trial is one call on its way through the order.
type trial struct {
	gate *Gate
	// state is the policy that the whole trial goes by, even if a reload comes meanwhile.
	state   *state
	call    Call
	effects []effect.Effect
	// path is where a file tool's path led when it was first judged.
	path string
	// dry is set for Check.
	dry       bool
	rewritten bool
	// unasked is set if the call was denied for want of anyone to ask.
	unasked bool
	hooks   *hooks.Runner
	hooked  hooks.Answer
}

// admit turns the call into effects, unless the tool is withheld.
func (t *trial) admit(ctx context.Context) verdict {
	t.call.Tool = builtin.Current(t.call.Tool)
	if ctx.Err() != nil {
		return failure(context.Cause(ctx))
	}
	if v := t.gate.withholds(t.state, t.call.Tool); v.standing == denied {
		return v
	}
	var err error
	if t.effects, err = t.gate.effectsOf(t.call); err != nil {
		return failure(err)
	}
	return verdict{}
}

func (c *core) effectsOf(call Call) ([]effect.Effect, error) {
	env := &c.env
	if call.Dir != "" && call.Dir != env.Dir {
		if !effect.Known(call.Dir) || len(call.Dir) > paths.MaxLength {
			return nil, errors.New("the call's folder is not a path")
		}
		env = &shell.Env{Dir: c.places.Abs(call.Dir), Home: env.Home, Exported: env.Exported}
	}
	declare := c.opts.ToolEffects[call.Tool]
	if declare == nil {
		effects, err := builtin.Effects(call, env)
		if err != nil || !strings.HasPrefix(call.Tool, "mcp__") {
			return effects, err
		}
		more, err := c.argumentEffects(call, env)
		return append(effects, more...), err
	}
	declared, err := declare(call.Input.Clone())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Tool, err)
	}
	return builtin.Resolve(declared, env)
}

// argumentEffects returns what the settings declare of an MCP tool's arguments.
// That only adds to the tool's own effect, so it needs no trust.
func (c *core) argumentEffects(call Call, env *shell.Env) ([]effect.Effect, error) {
	var declared []effect.Effect
	for _, f := range c.state.Load().files {
		for _, argument := range f.Arguments {
			effects, ok := argument.Effects(call)
			if !ok {
				return nil, fmt.Errorf("the field %q of %s must be text, as %s declares", argument.Field, call.Tool, f.Name)
			}
			declared = append(declared, effects...)
		}
	}
	if declared == nil {
		return nil, nil
	}
	return builtin.Resolve(declared, env)
}

// rewrite gives the call another input.
func (t *trial) rewrite(input Input) (err error) {
	t.call.Input, t.rewritten, t.path = input.Clone(), true, ""
	if t.effects, err = t.gate.effectsOf(t.call); err != nil {
		err = fmt.Errorf("the rewritten input is not valid: %w", err)
	}
	return err
}

// runner returns what runs a call's hooks, or nil if there are none.
func (g *Gate) runner(s *state, call Call) *hooks.Runner {
	if s.hooks == nil && g.agentHooks == nil {
		return nil
	}
	return &hooks.Runner{
		Hooks: slices.Concat(s.hooks, g.agentHooks),
		Payload: hook.Input{
			SessionID: g.opts.SessionID, Dir: g.places.Dir, Mode: g.modeIn(s),
			AgentID: g.agent.ID, AgentType: g.agent.Type, Tool: call.Tool, ToolUseID: call.ID,
		},
		Effects: func(input Input) ([]effect.Effect, error) {
			return g.effectsOf(Call{Tool: call.Tool, Input: input, Dir: call.Dir})
		},
	}
}

// runHooks is step 1.
func (t *trial) runHooks(ctx context.Context) hooks.Answer {
	if t.hooks = t.gate.runner(t.state, t.call); t.hooks != nil {
		t.hooked = t.hooks.Before(ctx, t.call.Input)
	}
	return t.hooked
}

// judge takes the hooks' answer through steps 2 to 5. A subagent's call gets
// the strictest verdict of its own gate and all above it.
func (t *trial) judge(hooked hooks.Answer) (strictest verdict) {
	if hooked.Decision == Deny {
		return byHook(hooked)
	}
	if hooked.UpdatedInput != nil && !t.rewritten {
		if err := t.rewrite(hooked.UpdatedInput); err != nil {
			return failure(err)
		}
	}
	classify := false
	for g := t.gate; g != nil && strictest.standing != denied; g = g.parent {
		by, err := g.view(t.state)
		if err == nil && by.mode == Auto {
			by.policy, err = by.policy.ForAuto()
		}
		if err != nil {
			return failure(err)
		}
		s := by.policy.Judge(t.call, t.effects)
		v := t.judgeBy(&s, by, hooked)
		if t.path != "" && t.path != s.Path() {
			return failure(errors.New("a link in the path changed while the call was being decided"))
		}
		t.path = s.Path()
		if by.mode == DontAsk && v.standing.pending() {
			step := StepMode
			if v.standing >= mustAsk { // the cause is what asks, not the mode
				step = v.Step
			}
			v = unasked(v, step, "dontAsk mode asks nobody")
		}
		if v.standing != denied && !g.listsCall(t.call, t.effects) {
			v = outsideAgentTools(t.call.Tool)
		}
		spawns := by.mode == Auto && t.call.Tool == "Agent" // harmless in itself, but its task may not be
		if classify = classify || v.classify || spawns; v.standing > strictest.standing {
			strictest = v
		}
	}
	strictest.classify = classify
	return strictest
}

// finish completes the decision.
func (t *trial) finish(ctx context.Context, v verdict) Decision {
	if v.standing == unjudged || ctx.Err() != nil && v.standing != denied {
		v = failure(fmt.Errorf("deciding was cut short: %w", context.Cause(ctx)))
	}
	t.unasked = v.unasked
	t.explainTrust(&v)
	d := v.Decision
	d.Input, d.Rewritten, d.Mode = t.call.Input, t.rewritten, t.gate.modeIn(t.state)
	d.Path, d.AgentID, d.AgentType = t.path, t.gate.agent.ID, t.gate.agent.Type
	d.Unconfined = t.confinement() > confined
	if t.hooks != nil {
		d.Hooks, d.Context, d.Notices = t.hooks.Ran, t.hooks.Context, t.hooks.Notices
	}
	if d.Behavior != Deny && builtin.Filters(t.call.Tool) {
		by, _ := t.gate.view(t.state) // judge has refused the call if this fails
		s := by.policy.Judge(t.call, t.effects)
		d.Exclude = s.Exclusions()
	}
	return d
}

// explainTrust says so if trust in the folder would change the verdict. Nobody
// is there to look at the folder in an unattended run, and it may be a stranger's.
func (t *trial) explainTrust(v *verdict) {
	if t.state.ifTrusted == nil || v.Behavior == Allow || v.Behavior == Deny && !v.unasked {
		return
	}
	outcome := "it can run"
	if !v.NeedsTrust {
		trusted, err := t.state.ifTrusted()
		if err != nil {
			return
		}
		other := *t
		other.state, outcome = trusted, "allowed"
		v.NeedsTrust = other.judge(t.hooked).standing <= harmlessCall
	}
	switch {
	case !v.NeedsTrust:
	case v.unasked:
		v.Reason += "; the folder's own settings are not trusted: pass a policy that you trust with --settings"
	default:
		v.Reason += "; " + outcome + " once trusted: run `callgate trust`"
	}
}

func (s *state) has(lock settings.Lock) bool { return s.settings.Locks&lock != 0 }
