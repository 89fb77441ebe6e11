package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
)

// A Runner runs hooks for one call, and keeps what they have to say.
type Runner struct {
	Hooks []*Hook
	// Payload holds what every hook is told.
	Payload hook.Input
	// Effects returns the effects of the call with another input.
	Effects func(effect.Input) ([]effect.Effect, error)

	// Ran names the hooks that were run. Context is for the model, and Notices for the person.
	Ran, Context, Notices []string
	// seen holds the last input that each hook saw or returned.
	seen map[*Hook]effect.Input
}

// An Answer is what hooks come to together.
type Answer struct {
	hook.Output
	// By is the hook whose Decision it is.
	By *Hook
	// Failure is set if the decision stands for that hook's failure.
	Failure error
}

func severity(b effect.Behavior) int {
	return slices.Index([]effect.Behavior{"", effect.Allow, effect.Ask, effect.Deny}, b)
}

func (a *Answer) merge(b Answer) {
	if severity(b.Decision) > severity(a.Decision) {
		a.Decision, a.Reason, a.By, a.Failure = b.Decision, b.Reason, b.By, b.Failure
	}
	a.Interrupt = a.Interrupt || b.Interrupt
}

func changes(a Answer, input effect.Input) bool {
	return len(a.UpdatedInput) > 0 && !reflect.DeepEqual(a.UpdatedInput, input)
}

// Before runs the PreToolUse hooks. Each rewrite is shown to the hooks after it,
// so that rewrites build on one another. An approval counts only for the final input.
func (r *Runner) Before(ctx context.Context, input effect.Input) (all Answer) {
	var approval Answer
	for pending := r.Hooks; len(pending) > 0 && all.Decision != effect.Deny; {
		answers, later := r.run(ctx, hook.PreToolUse, pending, input), pending
		pending = nil
		for _, a := range answers {
			if a.Decision != effect.Allow {
				all.merge(a)
			}
			if pending != nil {
				continue // it saw an input that has since been rewritten
			}
			if changes(a, input) {
				input, all.UpdatedInput, approval = a.UpdatedInput, a.UpdatedInput, Answer{}
				r.seen[a.By], pending = input, later[slices.Index(later, a.By)+1:]
			}
			if a.Decision == effect.Allow && approval.By == nil {
				approval = a
			}
		}
	}
	if all.merge(approval); all.UpdatedInput != nil && all.Decision != effect.Deny {
		all.merge(r.Recheck(ctx, input))
	}
	return all
}

// Recheck puts a rewritten input to the PreToolUse hooks that have not seen it. They may only deny or ask.
func (r *Runner) Recheck(ctx context.Context, input effect.Input) (all Answer) {
	unaware := slices.DeleteFunc(slices.Clone(r.Hooks), func(h *Hook) bool { return reflect.DeepEqual(r.seen[h], input) })
	for _, a := range r.run(ctx, hook.PreToolUse, unaware, input) {
		if a.Decision != effect.Allow {
			all.merge(a)
		}
	}
	return all
}

// Fire runs the hooks of any other event. Of several rewrites, the last in order holds.
func (r *Runner) Fire(ctx context.Context, event hook.Event, input effect.Input) (all Answer) {
	for _, a := range r.run(ctx, event, r.Hooks, input) {
		all.merge(a)
		if a.Decision == effect.Allow {
			all.UpdatedPermissions = append(all.UpdatedPermissions, a.UpdatedPermissions...)
			if changes(a, input) {
				all.UpdatedInput = a.UpdatedInput
			}
		}
		if a.UpdatedOutput != nil {
			all.UpdatedOutput = a.UpdatedOutput
		}
		if a.Decision == effect.Deny && a.Failure == nil && event != hook.PermissionRequest && a.Reason != "" {
			r.Context = append(r.Context, a.Reason)
		}
	}
	return all
}

// run runs the hooks that match, side by side, and returns their answers in order.
func (r *Runner) run(ctx context.Context, event hook.Event, hooks []*Hook, input effect.Input) []Answer {
	var (
		answers []Answer
		powers  []bool
		wg      sync.WaitGroup
	)
	effectsOf := sync.OnceValues(func() ([]effect.Effect, error) { return r.Effects(input) })
	for _, h := range hooks {
		if h.Event != event {
			continue
		}
		var effects []effect.Effect
		if h.condition != nil {
			effects, _ = effectsOf() // the gate refuses an input that has none
		}
		if runs, approves := h.selects(effect.Call{Tool: r.Payload.Tool, Input: input}, effects); runs {
			answers, powers = append(answers, Answer{By: h}), append(powers, approves)
		}
	}
	for i := range answers {
		payload := r.Payload
		payload.Event, payload.ToolInput = event, input.Clone()
		wg.Go(func() { answers[i].Output, answers[i].Failure = answers[i].By.call(ctx, payload) })
	}
	wg.Wait()
	for i := range answers {
		if r.note(&answers[i], event, input); !powers[i] && answers[i].Decision == effect.Allow {
			answers[i].Decision = ""
		}
	}
	return answers
}

// note records an answer, and turns a failure into what it stands for.
func (r *Runner) note(a *Answer, event hook.Event, input effect.Input) {
	h := a.By
	if r.seen == nil {
		r.seen = map[*Hook]effect.Input{}
	}
	r.seen[h] = input
	if h.Unusable == nil && !slices.Contains(r.Ran, h.String()) {
		r.Ran = append(r.Ran, h.String())
	}
	if a.Failure != nil {
		a.Output = hook.Output{Reason: a.Failure.Error()}
		switch {
		case h.OnFailure == hook.Block:
			a.Decision = effect.Deny
		case h.OnFailure == hook.Ask && event == hook.PreToolUse:
			a.Decision = effect.Ask
		case h.Unusable == nil:
			a.SystemMessage = fmt.Sprintf("the hook %s failed: %v", h, a.Failure)
		}
	}
	if a.Interrupt {
		a.Decision = effect.Deny
	}
	if a.AdditionalContext != "" && !slices.Contains(r.Context, a.AdditionalContext) {
		r.Context = append(r.Context, a.AdditionalContext)
	}
	if a.SystemMessage != "" && !slices.Contains(r.Notices, a.SystemMessage) {
		r.Notices = append(r.Notices, a.SystemMessage)
	}
}

// call runs the hook's function, and does not wait for one that outlives its time.
func (h *Hook) call(ctx context.Context, in hook.Input) (hook.Output, error) {
	if h.Unusable != nil {
		return hook.Output{}, h.Unusable
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.Timeout, fmt.Errorf("it took longer than %v", h.Timeout))
	defer cancel()
	done := make(chan Answer, 1)
	go func() {
		a := Answer{Failure: errors.New("it ended without an answer")}
		defer func() {
			if p := recover(); p != nil {
				a.Failure = fmt.Errorf("panic: %v", p)
			}
			done <- a
		}()
		a.Output, a.Failure = h.Func(ctx, in)
	}()
	select {
	case a := <-done:
		if a.Failure == nil && severity(a.Decision) < 0 {
			a.Failure = fmt.Errorf("its decision %q is not allow, ask or deny", a.Decision)
		}
		if len(a.UpdatedInput) > 0 {
			a.UpdatedInput = a.UpdatedInput.Clone() // the hook may still hold it
		}
		return a.Output, cmp.Or(context.Cause(ctx), a.Failure)
	case <-ctx.Done():
		if h.stops {
			<-done // so that its processes are gone before ours can be
		}
		return hook.Output{}, context.Cause(ctx)
	}
}
