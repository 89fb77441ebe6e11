package callgate_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

// TestMain seeds the property tests. Pass -rapid.seed and -rapid.checks to explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A universe draws policies and calls from those of the case files, so that rules do meet calls.
type universe struct {
	*fixture.Fixture
	rules, calls *rapid.Generator[[]string]
	mode         *rapid.Generator[callgate.Mode]
}

func newUniverse(t *testing.T) universe {
	t.Helper()
	rules := strings.Fields("Bash Read Edit Write WebFetch Agent mcp__db Read(**) Edit(**) Edit(src/**) Read(//**) Bash(git*) Bash(cat:*) Bash(echo:*) Bash(find:*)")
	var calls []string
	for _, g := range readCases() {
		p := g.opts.Permissions
		rules = append(rules, slices.DeleteFunc(slices.Concat(p.Allow, p.Ask, p.Deny), func(rule string) bool {
			return strings.Contains(rule, "(!") || strings.Contains(rule, "(/") && !strings.Contains(rule, "(//")
		})...)
		for _, c := range g.calls {
			if !strings.Contains(c[1], "find /") && !strings.Contains(c[1], "ln -s / ") { // these walk the whole disk
				calls = append(calls, c[1])
			}
		}
	}
	return universe{fixture.New(t), rapid.SliceOfN(rapid.SampledFrom(rules), 0, 6), rapid.SliceOfN(rapid.SampledFrom(calls), 25, 25),
		rapid.SampledFrom([]callgate.Mode{callgate.Default, callgate.AcceptEdits, callgate.Plan, callgate.DontAsk, callgate.BypassPermissions, callgate.Auto})}
}

func (u universe) options(t *rapid.T) options {
	return options{PermissionMode: u.mode.Draw(t, "mode"), DisposableEnvironment: true,
		Permissions: rules{Allow: u.rules.Draw(t, "allow"), Ask: u.rules.Draw(t, "ask"), Deny: u.rules.Draw(t, "deny")}}
}

// compare fails unless holds is true of how strict two gates are, for each of some calls.
func (u universe) compare(t *rapid.T, a, b *callgate.Gate, holds func(a, b int) bool) {
	order := []callgate.Behavior{callgate.Allow, callgate.Ask, callgate.Deny}
	for _, text := range u.calls.Draw(t, "calls") {
		da, db := a.Check(t.Context(), u.Call(text)), b.Check(t.Context(), u.Call(text))
		if !holds(slices.Index(order, da.Behavior), slices.Index(order, db.Behavior)) {
			t.Fatalf("%s\n%v\n%v", text, da, db)
		}
	}
}

func noLooser(before, after int) bool { return after >= before }

func TestARestrictionNeverLoosens(t *testing.T) {
	u := newUniverse(t)
	rapid.Check(t, func(t *rapid.T) {
		opts := u.options(t)
		more := opts
		more.Permissions.Ask = slices.Concat(u.rules.Draw(t, "more ask"), opts.Permissions.Ask)
		more.Permissions.Deny = slices.Concat(opts.Permissions.Deny, u.rules.Draw(t, "more deny"))
		u.compare(t, u.Gate(opts), u.Gate(more), noLooser)
	})
}

func TestAChildNeverExceedsItsParent(t *testing.T) {
	u := newUniverse(t)
	rapid.Check(t, func(t *rapid.T) {
		parent := u.Gate(u.options(t))
		child := parent
		for range rapid.IntRange(1, 3).Draw(t, "depth") {
			agent := callgate.Subagent{AllowedTools: u.rules.Draw(t, "allowed"), DisallowedTools: u.rules.Draw(t, "disallowed")}
			if rapid.Bool().Draw(t, "has a mode") {
				agent.PermissionMode = u.mode.Draw(t, "child's mode")
			}
			if rapid.Bool().Draw(t, "has tools") {
				agent.Tools = []string{"Bash", "Read"}
			}
			parent, child = child, must(child.Child(agent))
		}
		if err := parent.SetMode(u.mode.Draw(t, "parent's later mode")); err != nil {
			t.Fatal(err)
		}
		u.compare(t, parent, child, noLooser)
	})
}

func TestOrderAndSourceDoNotMatter(t *testing.T) {
	u := newUniverse(t)
	files := []string{userFile, projectFile, localFile, managedFile}
	rapid.Check(t, func(t *rapid.T) {
		together := u.options(t)
		together.NoSettingsFiles = true
		lists := make([]map[string][]string, len(files)+1)
		for i := range lists {
			lists[i] = map[string][]string{}
		}
		p := together.Permissions
		for i, list := range [][]string{p.Allow, p.Ask, p.Deny} {
			for _, rule := range rapid.Permutation(list).Draw(t, "order") {
				into, key := rapid.SampledFrom(lists).Draw(t, "source"), []string{"allow", "ask", "deny"}[i]
				into[key] = append(into[key], rule)
			}
		}
		text := func(i int) string {
			data := must(json.Marshal(map[string]map[string][]string{"permissions": lists[i]}))
			return strings.ReplaceAll(string(data), "$HOME", `\u0024HOME`) // not for the fixture to expand
		}
		for i, file := range files {
			u.Write(file, text(i))
		}
		scattered := options{PermissionMode: together.PermissionMode, Trust: true, Settings: text(len(files))}
		u.compare(t, u.Gate(together), u.Gate(scattered), func(a, b int) bool { return a == b })
	})
}

// TestPathRulesAgreeWithGit has git check-ignore referee the patterns whose meaning is gitignore's.
func TestPathRulesAgreeWithGit(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	f := fixture.New(t)
	segments := func(names string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(strings.Fields(names)), 1, 4), func(s []string) string { return strings.Join(s, "/") })
	}
	// A final "/**" also names the folder itself here, unlike in git.
	pattern := segments(`a b ab a.c * *.c a* ? [ab] [!a] [[:alpha:]]b \a **`).Filter(func(p string) bool { return !strings.HasSuffix(p, "**") })
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(pattern, 1, 2).Draw(t, "patterns")
		if rapid.Bool().Draw(t, "exempts") {
			lines = append(lines, "!"+pattern.Draw(t, "exemption"))
		}
		files := rapid.SliceOfN(segments("a b ab a.c .c c"), 20, 20).Draw(t, "files")
		f.Write(".gitignore", strings.Join(lines, "\n"))
		cmd := exec.CommandContext(t.Context(), git, append([]string{"check-ignore", "--no-index"}, files...)...)
		cmd.Dir, cmd.Env = f.WS, []string{"HOME=" + f.Home, "GIT_CONFIG_NOSYSTEM=1"}
		out, _ := cmd.Output() // it exits 1 if nothing is ignored
		var deny []string
		for _, line := range lines {
			deny = append(deny, "Read("+line+")")
		}
		g := f.Gate(options{Permissions: rules{Deny: deny}})
		for _, file := range files {
			if d := g.Check(t.Context(), f.Call("Read "+file)); d.Allowed() == slices.Contains(strings.Fields(string(out)), file) {
				t.Fatalf("%s: %v, but git ignores %q", file, d, out)
			}
		}
	})
}
