package history

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/redact"
	"github.com/callgate/callgate/policy"
)

// A Suggestion is an allow rule, and the prompts that it would have saved, given the suggestions before it.
type Suggestion struct {
	Rule     string
	Saves    int
	Examples []Past
}

// A prompt is the calls that lacked the same rules.
type prompt struct {
	needs []string
	calls []Past
	count int
}

// Suggest returns up to limit rules, the most useful first, and the number of
// calls that would prompt without them. It proposes nothing that runs arbitrary
// code or destroys, and nothing that someone has declined.
func Suggest(ctx context.Context, j *Judge, calls iter.Seq[Past], limit int) (_ []Suggestion, prompts int, _ error) {
	groups, declined := map[string]*prompt{}, map[string]bool{}
	for p := range calls {
		if p.Mode == callgate.BypassPermissions || p.Mode == callgate.Plan || p.Mode == callgate.DontAsk {
			p.Mode = callgate.AcceptEdits // what they would have asked in everyday use
		}
		d, err := j.Check(ctx, p)
		if err != nil {
			return nil, 0, err
		}
		if d.Behavior != callgate.Ask {
			continue
		}
		prompts++
		needs := d.SuggestedRules()
		for i, rule := range needs {
			needs[i] = policy.Widen(rule)
			declined[needs[i]] = declined[needs[i]] || p.Declined
		}
		slices.Sort(needs)
		key := strings.Join(slices.Compact(slices.Clone(needs)), "\n")
		if groups[key] == nil {
			groups[key] = &prompt{needs: slices.Compact(needs)}
		}
		if g := groups[key]; len(g.calls) < 20 {
			g.calls = append(g.calls, p)
		}
		groups[key].count++
	}
	maps.DeleteFunc(groups, func(key string, g *prompt) bool {
		return key == "" || slices.ContainsFunc(g.needs, func(rule string) bool {
			return declined[rule] || strings.Contains(rule, redact.Mark) || !policy.Modest(rule)
		})
	})
	var chosen []Suggestion
	for len(chosen) < limit {
		best := mostUseful(groups)
		if best.Saves < 2 { // one use is no habit
			break
		}
		chosen = append(chosen, best)
		for key, g := range groups {
			if g.needs = slices.DeleteFunc(g.needs, func(rule string) bool { return rule == best.Rule }); len(g.needs) == 0 {
				delete(groups, key)
			}
		}
	}
	return chosen, prompts, nil
}

func mostUseful(groups map[string]*prompt) (best Suggestion) {
	candidates := map[string]Suggestion{}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if g := groups[key]; len(g.needs) == 1 {
			c := candidates[g.needs[0]]
			candidates[g.needs[0]] = Suggestion{g.needs[0], c.Saves + g.count, slices.Concat(c.Examples, g.calls)}
		}
	}
	for _, c := range candidates {
		if cmp.Or(c.Saves-best.Saves, strings.Compare(best.Rule, c.Rule)) > 0 {
			best = c
		}
	}
	return best
}
