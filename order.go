package callgate

import (
	"context"
	"fmt"

	"github.com/callgate/callgate/internal/hooks"
)

// Decide returns whether a call may run: allow or deny, never ask. It may block
// on hooks, the callback or a person. An error, a panic or the end of ctx denies the call.
func (g *Gate) Decide(ctx context.Context, call Call) Decision { return g.decide(ctx, call, false) }

// Check is like Decide, but where a person would be asked it returns ask, and
// it applies no permission updates. It does run hooks and the callback.
func (g *Gate) Check(ctx context.Context, call Call) Decision { return g.decide(ctx, call, true) }

// decide is the one path to a verdict.
func (g *Gate) decide(ctx context.Context, call Call, dry bool) (d Decision) {
	t := trial{gate: g, state: g.state.Load(), call: call, dry: dry}
	defer func() {
		if p := recover(); p != nil {
			d = failure(fmt.Errorf("panic: %v", p)).Decision
		}
		d = t.log(ctx, call, d)
	}()

	v := t.admit(ctx) // a withheld tool or a malformed call goes no further
	if v.standing != denied {
		v = t.judge(t.runHooks(ctx)) // step 1, then steps 2 to 5
	}
	if v.standing.pending() {
		v = t.consult(ctx, v) // step 6
	}
	if v.standing.pending() {
		v = t.askPerson(ctx, v) // step 7
	}
	return t.finish(ctx, v)
}

// judgeBy is steps 2 to 5 for one gate of a family, given what the hooks said.
func (t *trial) judgeBy(s *subject, by view, hooked hooks.Answer) verdict {
	// Step 2: deny rules are final.
	deny := s.Match(Deny)
	if deny.Rule != nil && deny.Doubt == "" {
		return deniedByRule(deny)
	}
	if err := s.Err(); err != nil {
		return failure(err)
	}
	if m := s.Blocked(); m.Reason != "" {
		return blocked(m)
	}
	if by.mode == Plan && !s.IsPlan() {
		if m := s.SideEffect(); m.Reason != "" {
			return deniedByPlan(m)
		}
	}

	// Step 3: what must be asked about, whatever the mode and the allow rules.
	if v := t.mustAsk(s, by, deny, hooked); v.standing != unjudged {
		return v
	}

	// Step 4: the mode.
	if by.mode == BypassPermissions {
		return bypassed(by)
	}
	if t.sandboxApproves(by.mode) {
		return sandboxed(t.state.settings.Sandbox.Get(autoAllow))
	}
	cover := s.Cover(by.mode == AcceptEdits || by.mode == Auto)

	// Step 5: allow rules. Where every call is meant to be seen, a helper that opens files needs one too.
	everyCall := by.mode == DontAsk || t.gate.opts.CanUseTool != nil
	switch {
	case cover.Gaps == nil && (cover.Rule != nil || cover.ByMode) && (!cover.Opens || !everyCall):
		return covered(cover)
	case hooked.Decision == Allow:
		return byHook(hooked)
	case by.mode == Plan && s.IsPlan():
		return planFile()
	case cover.Gaps == nil:
		return harmless(cover, t.call.Tool)
	}
	return uncovered(s, cover, by.mode == Auto)
}

// mustAsk is step 3. What only a person may clear comes first.
func (t *trial) mustAsk(s *subject, by view, deny match, hooked hooks.Answer) verdict {
	if m := s.Critical(); m.Reason != "" {
		return onFloor(m, personOnly)
	}
	if t.heeds(deny) {
		return mightMatch(deny)
	}
	ask := s.Match(Ask)
	if ask.Rule != nil && ask.Doubt == "" {
		return askedByRule(ask)
	}
	if t.heeds(ask) {
		return mightMatch(ask)
	}
	if m := s.Floor(by.mode == BypassPermissions); m.Reason != "" {
		return onFloor(m, mustAsk)
	}
	if t.confinement() == escaping {
		return onFloor(match{Part: t.call.Input.String("command"), Reason: "it asks to run outside the sandbox"}, mustAsk)
	}
	if hooked.Decision == Ask {
		return byHook(hooked)
	}
	return verdict{}
}

// heeds reports whether a rule that might match is a reason to ask. A search
// too large to follow, which has a Reason, always is.
func (t *trial) heeds(m match) bool {
	return m.Rule != nil && (t.state.settings.Unsure != Allow || m.Reason != "")
}
