package callgate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// expect checks a decision against "allow", "ask", "deny" or "removed", or several joined by "|".
func expect(t *testing.T, want string, d callgate.Decision, call string) {
	t.Helper()
	got := string(d.Behavior)
	if d.Removed {
		got = "removed"
	}
	if !slices.Contains(strings.Split(want, "|"), got) {
		t.Errorf("%.200s\n\twant %s, got %v [%.80s]", call, want, d, d.Matched)
	}
	if strings.HasPrefix(d.Reason, "panic") || d.Reason == "" || d.Behavior == callgate.Deny && d.Message == "" {
		t.Errorf("%.200s\n\tthe decision is not explained: %+v", call, d)
	}
}

// TestConformance runs cases that were also put to the Agent SDK. See testdata/README.md.
func TestConformance(t *testing.T) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/conformance/cases.jsonl")))) {
		var group struct {
			ID                                     string
			Mode                                   callgate.Mode
			AllowedTools, DisallowedTools, AddDirs []string
			Settings                               map[string]json.RawMessage
			Trusted                                *bool
			Calls                                  []struct {
				Tool, Expect string
				Input, Meta  callgate.Input
			}
		}
		if err := json.Unmarshal([]byte(line), &struct{ ID *string }{&group.ID}); err != nil {
			t.Fatal(err)
		}
		t.Run(group.ID, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t)
			if err := json.Unmarshal([]byte(f.Expand(line)), &group); err != nil {
				t.Fatal(err)
			}
			for source, file := range map[string]string{"user": "$HOME/.claude/settings.json", "project": ".claude/settings.json", "local": ".claude/settings.local.json"} {
				if text := group.Settings[source]; text != nil {
					f.Write(file, string(text))
				}
			}
			if group.Trusted == nil || *group.Trusted {
				f.Write("$HOME/.claude.json", `{"projects": {"$WS": {"hasTrustDialogAccepted": true}}}`)
			}
			g := f.Gate(callgate.Options{
				PermissionMode: group.Mode, AllowedTools: group.AllowedTools, DisallowedTools: group.DisallowedTools,
				AdditionalDirectories: group.AddDirs, Settings: string(group.Settings["flag"]), DisposableEnvironment: true,
			})
			for _, c := range group.Calls {
				expect(t, c.Expect, g.Check(t.Context(), callgate.Call{Tool: c.Tool, Input: c.Input, Meta: c.Meta}), c.Tool+" "+string(must(json.Marshal(c.Input))))
			}
		})
	}
}

// A caseGroup is a part of a file in testdata/cases, whose format testdata/README.md gives.
type caseGroup struct {
	name  string
	opts  callgate.Options
	files [][2]string
	calls [][2]string // verdict and call
}

func readCases() (groups []*caseGroup) {
	for _, file := range must(filepath.Glob("testdata/cases/*.txt")) {
		var g *caseGroup
		for line := range strings.Lines(string(must(os.ReadFile(file)))) {
			word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			rest = strings.NewReplacer("⏎", "\n", "␍", "\r").Replace(strings.TrimSpace(rest))
			switch word {
			case "", "#":
			case "==":
				g = &caseGroup{name: strings.TrimSuffix(filepath.Base(file), ".txt") + "/" + rest}
				groups = append(groups, g)
			case "@mode":
				g.opts.PermissionMode = callgate.Mode(rest)
			case "@allow":
				g.opts.Permissions.Allow = append(g.opts.Permissions.Allow, strings.Split(rest, " ¦ ")...)
			case "@ask":
				g.opts.Permissions.Ask = append(g.opts.Permissions.Ask, strings.Split(rest, " ¦ ")...)
			case "@deny":
				g.opts.Permissions.Deny = append(g.opts.Permissions.Deny, strings.Split(rest, " ¦ ")...)
			case "@file":
				name, text, _ := strings.Cut(rest, " ")
				g.files = append(g.files, [2]string{name, text})
			default:
				g.calls = append(g.calls, [2]string{word, rest})
			}
		}
	}
	return groups
}

func (g *caseGroup) setUp(t *testing.T) (*fixture.Fixture, callgate.Options) {
	t.Helper()
	f, opts := fixture.New(t), g.opts
	for _, file := range g.files {
		if target, ok := strings.CutPrefix(file[1], "-> "); ok {
			f.Link(file[0], target)
		} else {
			f.Write(file[0], file[1])
		}
	}
	for _, list := range []*[]string{&opts.Permissions.Allow, &opts.Permissions.Ask, &opts.Permissions.Deny} {
		*list = slices.Clone(*list)
		for i, rule := range *list {
			(*list)[i] = strings.ReplaceAll(rule, "$OUT", f.Out)
		}
	}
	return f, opts
}

func TestCases(t *testing.T) {
	for _, group := range readCases() {
		t.Run(group.name, func(t *testing.T) {
			t.Parallel()
			f, opts := group.setUp(t)
			g := f.Gate(opts)
			for _, c := range group.calls {
				expect(t, c[0], g.Check(t.Context(), f.Call(c[1])), c[1])
			}
		})
	}
}

// TestSuggestionsApprove puts every call of the cases to a gate with no rules, and then takes its advice.
func TestSuggestionsApprove(t *testing.T) {
	f := fixture.New(t)
	bare, suggested := f.Gate(callgate.Options{}), 0
	for _, group := range readCases() {
		for _, c := range group.calls {
			call := f.Call(c[1])
			rules := bare.Check(t.Context(), call).SuggestedRules()
			if rules == nil {
				continue
			}
			suggested++
			g := f.Gate(callgate.Options{Permissions: callgate.Permissions{Allow: rules}})
			if d := g.Check(t.Context(), call); !d.Allowed() || len(g.Warnings()) > 0 {
				t.Errorf("%s\n\twith %q: %v [%s] %v", c[1], rules, d, d.Matched, g.Warnings())
			}
			for _, rule := range rules {
				if program, ok := strings.CutSuffix(strings.TrimPrefix(rule, "Bash("), " *)"); ok &&
					slices.Contains(strings.Fields("python python3 node perl ruby sh bash sudo env xargs eval npx awk sed find for do done"), program) {
					t.Errorf("%s\n\t%s allows any code", c[1], rule)
				}
			}
		}
	}
	if suggested < 200 {
		t.Errorf("only %d calls came with suggestions", suggested)
	}
}
