package callgate_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/internal/review"
)

func (u universe) subject(mode callgate.Mode, r rules) *review.Subject {
	data := must(json.Marshal(map[string]map[string][]string{"permissions": {
		"allow": append([]string{}, r.Allow...), "ask": append([]string{}, r.Ask...), "deny": append([]string{}, r.Deny...)}}))
	return must(review.OpenText("policy.json", string(data), u.WS, u.Options(options{PermissionMode: mode})))
}

// everyCall returns drawn calls, and those that the rules themselves are about.
func (u universe) everyCall(t *rapid.T, gates ...*callgate.Gate) (calls []callgate.Call) {
	for _, text := range u.calls.Draw(t, "calls") {
		calls = append(calls, u.Call(text))
	}
	for _, g := range gates {
		for _, r := range g.Policy().Rules() {
			calls = append(calls, g.Policy().Examples(r)...)
		}
	}
	return calls
}

func TestNoWiderIsNoWider(t *testing.T) {
	u, proofs := newUniverse(t), 0
	order := []callgate.Behavior{callgate.Allow, callgate.Ask, callgate.Deny}
	rapid.Check(t, func(t *rapid.T) {
		old := u.options(t)
		now := old
		// Each change would widen, were it not for the other rules.
		if p := &now.Permissions; rapid.Bool().Draw(t, "adds") {
			old.Permissions.Allow = append(u.rules.Draw(t, "wide"), p.Allow...)
			p.Allow = slices.Concat(old.Permissions.Allow, slices.DeleteFunc(u.rules.Draw(t, "added"), func(rule string) bool {
				return wider(u, old.PermissionMode, old.Permissions, rules{Allow: append([]string{rule}, old.Permissions.Allow...), Ask: p.Ask, Deny: p.Deny})
			}))
		} else {
			p.Ask, p.Deny = nil, slices.Concat(p.Deny[min(1, len(p.Deny)):], p.Ask, u.rules.Draw(t, "instead"))
		}
		if wider(u, old.PermissionMode, old.Permissions, now.Permissions) {
			return
		}
		proofs++
		before, after := u.Gate(old), u.Gate(now)
		for _, call := range u.everyCall(t, before, after) {
			a, b := before.Check(t.Context(), call), after.Check(t.Context(), call)
			if slices.Index(order, b.Behavior) < slices.Index(order, a.Behavior) {
				t.Fatalf("%s\n%v\n%v", builtin.Format(call), a, b)
			}
		}
	})
	if proofs < 50 {
		t.Errorf("only %d changes were called no wider", proofs)
	}
}

func wider(u universe, mode callgate.Mode, old, now rules) bool {
	return slices.ContainsFunc(review.Diff(u.subject(mode, old), u.subject(mode, now)), func(c review.Change) bool { return c.Wider })
}

func TestADeadRuleApprovesNothing(t *testing.T) {
	u, dead := newUniverse(t), 0
	rapid.Check(t, func(t *rapid.T) {
		opts := u.options(t)
		for _, f := range u.subject(callgate.Default, opts.Permissions).Lint() {
			if f.Check != review.Dead {
				continue
			}
			dead++
			alone := opts
			alone.Permissions.Allow = []string{f.Rule}
			gate := u.Gate(alone)
			for _, call := range u.everyCall(t, gate) {
				// A dead Edit rule may still let a file be read.
				reads := strings.HasPrefix(f.Rule, "Edit") && call.Tool != "Edit" && call.Tool != "Write"
				if d := gate.Check(t.Context(), call); d.Step == callgate.StepAllowRule && !reads {
					t.Fatalf("%s\n%v", builtin.Format(call), d)
				}
			}
		}
	})
	if dead < 10 {
		t.Errorf("only %d rules were called dead", dead)
	}
}

func BenchmarkReview(b *testing.B) {
	u := universe{Fixture: fixture.New(b)}
	generate := func(start int) (r rules) {
		for i := start; i < start+600; i++ {
			n := strconv.Itoa(i)
			r.Allow = append(r.Allow, "Bash(tool"+n+" build *)", "Edit(src/"+n+"/**)", "WebFetch(domain:h"+n+".example.com)")
			r.Deny = append(r.Deny, "Bash(tool"+n+" push *)", "Read(**/secret"+n+"/**)")
		}
		return r
	}
	b.Run("lint", func(b *testing.B) {
		for b.Loop() {
			u.subject(callgate.Default, generate(0)).Lint()
		}
	})
	b.Run("diff", func(b *testing.B) { // half of the rules are replaced
		for b.Loop() {
			wider(u, callgate.Default, generate(0), generate(300))
		}
	})
}
