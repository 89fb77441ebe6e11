package callgate

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/settings"
)

// This file is steps 6 and 7: the answers that come from outside the policy.

func (t *trial) request(ctx context.Context, v verdict) Request {
	req := Request{Call: t.call, Effects: t.effects, Decision: t.finish(ctx, v)}
	req.Input = t.call.Input.Clone() // a change in place must not escape the rules
	req.Decision.Input = req.Input
	return req
}

// consult is step 6.
func (t *trial) consult(ctx context.Context, v verdict) verdict {
	opts := &t.gate.opts
	if v.classify && v.standing < mustAsk && opts.Classifier != nil {
		if v = t.classify(ctx, v); v.standing == denied {
			return v
		}
	}
	if opts.CanUseTool == nil || t.state.has(settings.NoPrompts) && v.standing != harmlessCall {
		if v.standing == harmlessCall {
			v.standing = approved
		}
		return v
	}
	r, err := opts.CanUseTool(ctx, t.request(ctx, v))
	switch {
	case err != nil:
		return failure(fmt.Errorf("the callback failed: %w", err))
	case r.Behavior == Ask && v.standing == harmlessCall:
		return v.settle(unapproved, StepCallback, "the callback asks", "")
	case r.Behavior == Ask:
		return v
	}
	return t.accept(ctx, v, r, StepCallback, "the callback")
}

func (t *trial) classify(ctx context.Context, v verdict) verdict {
	r, err := t.gate.opts.Classifier.Classify(ctx, t.request(ctx, v))
	switch {
	case err != nil:
		return failure(fmt.Errorf("the classifier failed: %w", err))
	case r.Behavior == Allow && v.standing == classifiable:
		return v.settle(harmlessCall, StepClassifier, "the classifier approves it", "")
	case r.Behavior == Allow || r.Behavior == Ask:
		return v
	}
	v = answered(v, r, StepClassifier, "the classifier")
	if t.hooks != nil {
		t.hooks.Payload.Reason = v.Message
		t.hooks.Fire(ctx, hook.PermissionDenied, t.call.Input)
	}
	return v
}

// askPerson is step 7. It asks again if an answer's rewrite raises a new question.
func (t *trial) askPerson(ctx context.Context, v verdict) verdict {
	const maxQuestions = 3
	if t.hooks != nil {
		t.hooks.Payload.Suggestions = v.Suggestions
		switch a := t.hooks.Fire(ctx, hook.PermissionRequest, t.call.Input); a.Decision {
		case Deny:
			return byHook(a)
		case Allow:
			r := Result{Behavior: Allow, UpdatedInput: a.UpdatedInput, UpdatedPermissions: a.UpdatedPermissions}
			v = t.accept(ctx, v, r, StepHook, "the hook "+a.By.String())
		}
	}
	for asked := 0; v.standing.pending(); asked++ {
		switch {
		case t.state.has(settings.NoPrompts):
			return unasked(v, StepPerson, "denyInsteadOfPrompting is set")
		case t.dry:
			return v
		case t.gate.opts.Prompter == nil || asked == maxQuestions:
			return unasked(v, StepPerson, "there is nobody to ask")
		}
		v = t.prompt(ctx, v)
	}
	return v
}

func (t *trial) prompt(ctx context.Context, v verdict) verdict {
	select {
	case t.gate.asking <- struct{}{}:
		defer func() { <-t.gate.asking }()
	case <-ctx.Done():
		return failure(context.Cause(ctx))
	}
	// The answer to an earlier question may have settled this one.
	if now := t.gate.state.Load(); now != t.state && v.Step == StepNoRule {
		t.state = now
		if again := t.judge(t.hooked); !again.standing.pending() {
			return again
		}
	}
	r, err := t.gate.opts.Prompter(ctx, t.request(ctx, v))
	if err != nil {
		return failure(fmt.Errorf("asking failed: %w", err))
	}
	return t.accept(ctx, v, r, StepPerson, "the user")
}

// answered returns the verdict for anything but an approval.
func answered(v verdict, r Result, step Step, who string) verdict {
	if r.Behavior != Deny {
		return failure(fmt.Errorf("%s answered %q", who, r.Behavior))
	}
	reason := who + " denies it"
	if r.Message != "" && step == StepPerson {
		reason = r.Message
	} else if r.Message != "" {
		reason += ": " + r.Message
	}
	v = v.settle(denied, step, reason, cmp.Or(r.Message, "The call was not run: "+reason+"."))
	v.Interrupt = r.Interrupt
	return v
}

// accept acts on an answer to the question v. An approval holds only if the
// input that will run, under the policy as it is by now, raises no other objection.
func (t *trial) accept(ctx context.Context, v verdict, r Result, step Step, who string) verdict {
	if r.Behavior != Allow {
		return answered(v, r, step, who)
	}
	asked := *t
	var hooked hooks.Answer
	if len(r.UpdatedInput) > 0 && !reflect.DeepEqual(r.UpdatedInput, t.call.Input) {
		if err := t.rewrite(r.UpdatedInput); err != nil {
			return failure(err)
		}
		if t.hooks != nil {
			hooked = t.hooks.Recheck(ctx, t.call.Input)
		}
	}
	t.state = t.gate.state.Load()
	now := t.judge(hooked)
	if now.standing == denied || now.standing == personOnly && step == StepCallback {
		return now
	}
	if t.confinement() == escaping && asked.confinement() != escaping {
		return now
	}
	if now.standing >= mustAsk && (t.rewritten || t.state != asked.state) {
		if question, ok := t.newQuestion(&asked); ok {
			return question
		}
	}
	switch {
	case hooked.Decision == Ask && (t.hooked.Decision != Ask || t.hooked.By != hooked.By):
		t.hooked = hooked
		return byHook(hooked)
	case ctx.Err() != nil:
		return failure(context.Cause(ctx))
	case !t.dry && len(r.UpdatedPermissions) > 0:
		if err := t.gate.Update(r.UpdatedPermissions...); err != nil {
			return failure(fmt.Errorf("the permissions could not be updated: %w", err))
		}
	}
	v.Suggestions = nil
	return v.settle(approved, step, who+" approves it", "")
}

// newQuestion returns a cause for asking that the call did not have when it was asked about.
func (t *trial) newQuestion(asked *trial) (verdict, bool) {
	type cause struct{ rule, reason, part string }
	causeOf := func(m match) cause {
		switch {
		case m.Rule == nil:
			return cause{"", m.Reason, m.Part}
		case m.Doubt != "":
			return cause{m.Rule.Text, m.Doubt, m.Part}
		}
		return cause{rule: m.Rule.Text}
	}
	old := map[cause]bool{}
	for _, m := range asked.objections() {
		old[causeOf(m)] = true
	}
	for _, m := range t.objections() {
		switch {
		case old[causeOf(m)]:
		case m.Rule == nil:
			return onFloor(m, personOnly), true
		case m.Doubt == "":
			return askedByRule(m), true
		case t.heeds(m):
			return mightMatch(m), true
		}
	}
	return verdict{}, false
}

func (t *trial) objections() (all []match) {
	for g := t.gate; g != nil; g = g.parent {
		if by, err := g.view(t.state); err == nil { // otherwise judge has denied the call
			s := by.policy.Judge(t.call, t.effects)
			all = append(all, s.Objections(by.mode == BypassPermissions)...)
		}
	}
	return all
}
