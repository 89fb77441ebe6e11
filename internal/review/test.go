package review

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/internal/shell"
	"github.com/callgate/callgate/policy"
)

// A Suite is a file of calls and the verdicts that they should get.
type Suite struct {
	// Settings, if set, is the one file that the calls are decided by.
	Settings string
	Cases    []Case
}

// A Case is one line of a [Suite].
type Case struct {
	effect.Position
	Call callgate.Call
	// Mode is empty for the policy's own.
	Mode callgate.Mode
	Want []callgate.Behavior
	// Got is set by [Subject.Test].
	Got callgate.Decision
}

// Passed reports whether the case got a verdict that it wants. A call that is malformed passes nothing.
func (c Case) Passed() bool {
	return slices.Contains(c.Want, c.Got.Behavior) && c.Got.Step != callgate.StepError
}

// ReadSuite reads a file of tests. docs/review.md gives its format.
func ReadSuite(name string) (suite Suite, _ error) {
	text, err := settings.ReadText(name)
	if err != nil {
		return suite, err
	}
	var mode callgate.Mode
	for n, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(text), "\n") {
		at := effect.Position{File: name, Line: n + 1, Col: 1}
		word, rest := cutWord(line)
		switch word = strings.ToLower(strings.TrimSuffix(word, ":")); {
		case word == "" || word[0] == '#':
		case word == "settings":
			suite.Settings = path.Clean(paths.Join(path.Dir(name), rest))
		case word == "mode":
			if mode, err = effect.ParseMode(rest); err != nil {
				return suite, at.Problemf("%v", err)
			}
		default:
			c := Case{Position: at, Mode: mode, Call: builtin.Example("Bash", rest)}
			for want := range strings.SplitSeq(word, "|") {
				if c.Want = append(c.Want, callgate.Behavior(want)); strictness(callgate.Behavior(want)) < 0 || rest == "" {
					return suite, at.Problemf("a line is allow, ask or deny and then a call, or else mode or settings and then a name")
				}
			}
			if tool, arg := cutWord(rest); builtin.IsToolName(tool) || strings.HasPrefix(arg, `{"`) && !shell.Known(tool) {
				if c.Call, err = builtin.ParseCall(tool, arg); err != nil {
					return suite, at.Problemf("%v", err)
				}
			}
			suite.Cases = append(suite.Cases, c)
		}
	}
	if suite.Cases == nil {
		return suite, effect.Position{File: name}.Problemf("it has no tests")
	}
	return suite, nil
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text+" ", " \t")
	return text[:end], strings.TrimSpace(text[end:])
}

// Test decides the cases, and returns the rules that had a part in none.
func (s *Subject) Test(cases []Case) (untouched []policy.Rule) {
	ws := s.gate(s.Mode).Workspace()
	touched := map[string]bool{}
	for i := range cases {
		c := &cases[i]
		if c.Got = s.check(cmp.Or(c.Mode, s.Mode), c.Call); c.Got.Rule != nil {
			rule := *c.Got.Rule
			rule.Position, touched[key(rule)] = s.at(&rule), true
			c.Got.Rule = &rule
		}
		effects, _ := builtin.Effects(c.Call, &shell.Env{Dir: ws.Dir, Home: ws.Home}) // a malformed call has none
		subject := s.policy().Judge(c.Call, effects)
		for _, r := range subject.Used() {
			touched[key(*r)] = true
		}
	}
	for _, r := range s.rules {
		if !touched[key(r)] && !isExemption(r) {
			r.Position = s.at(&r)
			untouched = append(untouched, r)
		}
	}
	return untouched
}
