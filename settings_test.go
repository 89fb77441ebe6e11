package callgate_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/policy"
)

const (
	userFile    = "$HOME/.claude/settings.json"
	projectFile = ".claude/settings.json"
	localFile   = ".claude/settings.local.json"
	managedFile = "$OUT/managed/managed-settings.json"
	denyRm      = `"permissions": {"deny": ["Bash(rm *)"]}`
)

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune("{" + denyRm + "}")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"byte order mark":    "\uFEFF{" + denyRm + "}",
		"UTF-16":             string(wide),
		"comments":           "// top\r\n{/* a */" + denyRm + "} // end",
		"trailing commas":    `{"permissions": {"deny": ["Bash(rm *)",],},}`,
		"bad value":          `{"model": 7, "hooks": 1, "env": [], ` + denyRm + "}",
		"bad mode":           `{"permissions": {"defaultMode": "yolo", "deny": ["Bash(rm *)"]}}`,
		"bad allow list":     `{"permissions": {"allow": "Bash", "deny": ["Bash(rm *)"]}}`,
		"bad allow rules":    `{"permissions": {"allow": [1, "Bash(x", "*"], "deny": ["Bash(rm *)"]}}`,
		"pasted spaces":      "{\"permissions\": {\"deny\": [\"\u200bBash(rm\u00a0*)\"]}}",
		"repeated key":       "{" + denyRm + `, "permissions": {"deny": []}}`,
		"misplaced list":     `{"deny": ["Bash(rm *)"]}`,
		"capitals":           `{"Permissions": {"Deny": ["BASH( rm * )"]}}`,
		"headings in a list": `{"permissions": {"deny": ["# files", "", "Bash(rm *)"]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.Write(projectFile, text)
			check(t, f, f.Gate(options{PermissionMode: callgate.BypassPermissions}), "deny rm x", "allow make")
		})
	}
	for _, empty := range []string{"", " \n", "// nothing yet", "{}"} {
		f := fixture.New(t)
		f.Write(projectFile, empty)
		check(t, f, f.Gate(options{}), "ask make")
	}
}

func TestBrokenSettingsStopTheLoad(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"permissions\": {\"deny\": []}\n":                ":2:30: invalid JSON: it ends before",
		"{\n  \"a\": 1\n  \"b\": 2\n}":                          ":3:3: invalid JSON",
		`[]`:                                                    ":1:1: settings must be a JSON object",
		`{"permissions": []}`:                                   `:1:17: "permissions" must be an object`,
		`{"permissions": {"deny": "Bash"}}`:                     ":1:26: the deny list must be an array",
		`{"permissions": {"ask": [7]}}`:                         ":1:26: a rule in the ask list must be a string",
		"{\"permissions\": {\"deny\": [\n  \"Bash(rm *\"]}}":    `:2:3: the deny rule "Bash(rm *" cannot be read`,
		"{\"permissions\": {\"deny\": [\"Read(caf\xe9/**)\"]}}": "save the file as UTF-8",
		`/* " */ {"a": ` + strings.Repeat("[", 1_000_000):       "nested more than 100 deep",
	} {
		f := fixture.New(t)
		f.Write(projectFile, text)
		_, err := callgate.New(f.Options(options{}))
		if problem, ok := errors.AsType[*effect.Problem](err); !ok || problem.File != f.Path(projectFile) {
			t.Errorf("%.60s: got the error %v", text, err)
		} else {
			fixture.Contains(t, err.Error(), want)
		}
	}
}

func TestSettingsThatAreNoFile(t *testing.T) {
	for _, target := range []string{"/dev/zero", "missing", "settings.json", "."} {
		f := fixture.New(t)
		f.Link(projectFile, target)
		if _, err := callgate.New(f.Options(options{})); err == nil {
			t.Errorf("a link to %s loads", target)
		}
	}
}

func TestSources(t *testing.T) {
	f := fixture.New(t)
	for file, name := range map[string]string{userFile: "user", projectFile: "project", localFile: "local", managedFile: "managed", "$OUT/other/settings.json": "other"} {
		f.Write(file, `{"permissions": {"deny": ["Bash(`+name+`)"]}}`)
	}
	check(t, f, f.Gate(options{}), "deny user", "deny project", "deny local", "deny managed")
	check(t, f, f.Gate(options{SettingSources: []callgate.Source{callgate.ProjectSettings}}), "ask user", "deny project", "ask local", "deny managed")
	check(t, f, f.Gate(options{SettingSources: []callgate.Source{}}), "ask project", "deny managed")
	check(t, f, f.Gate(options{NoSettingsFiles: true, Settings: "{" + denyRm + "}"}), "ask user", "ask managed", "deny rm x")
	check(t, f, f.Gate(options{Env: []string{f.Expand("CLAUDE_CONFIG_DIR=$OUT/other")}}), "ask user", "deny other")
	check(t, f, f.Gate(options{Dir: f.Path("src")}), "deny local", "ask project")
}

func TestStartingMode(t *testing.T) {
	for _, c := range []struct {
		file       string
		mode, want callgate.Mode
		trusted    bool
	}{
		{userFile, callgate.BypassPermissions, callgate.BypassPermissions, false},
		{userFile, "manual", callgate.Default, false},
		{projectFile, callgate.BypassPermissions, callgate.Default, true},
		{projectFile, callgate.Auto, callgate.Default, true},
		{projectFile, callgate.AcceptEdits, callgate.AcceptEdits, true},
		{projectFile, callgate.AcceptEdits, callgate.Default, false},
		{localFile, callgate.Plan, callgate.Plan, false},
	} {
		f := fixture.New(t)
		f.Write(c.file, `{"permissions": {"defaultMode": "`+string(c.mode)+`"}}`)
		if got := f.Gate(options{Trust: c.trusted}).Mode(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestManagedLocks(t *testing.T) {
	f := fixture.New(t)
	f.Write(managedFile, `{"allowManagedPermissionRulesOnly": "true", "permissions": {"allow": ["Bash(make a)"], "defaultMode": "plan"}}`)
	f.Write("$OUT/managed/managed-settings.d/10.json", `{"allowManagedHooksOnly": true, "disableAutoMode": "disable", "permissions": {"defaultMode": "auto"}}`)
	f.Write(userFile, `{"permissions": {"allow": ["Bash(make b)"], "deny": ["Bash(ls)"]}, `+commandHook("PreToolUse", "exit 2", "")[1:])
	g := f.Gate(options{AllowedTools: []string{"Bash(make c)"}, DisallowedTools: []string{"Bash(make d)"}})
	noError(t, g.Update(policy.Add(callgate.Session, callgate.Allow, "Bash(make e)")))
	check(t, f, g, "allow make a", "ask make b", "ask make c", "deny make d", "ask make e", "allow ls")
	if g.Mode() != callgate.Default || g.SetMode(callgate.Auto) == nil {
		t.Error("auto mode is not disabled")
	}

	f = fixture.New(t)
	f.Write(userFile, `{"disableAllHooks": true, "allowManagedPermissionRulesOnly": true, `+denyRm+"}")
	f.Write(managedFile, commandHook("PreToolUse", "grep -q make && exit 2; true", ""))
	check(t, f, f.Gate(options{}), "deny make", "deny rm x", "allow ls")
}

func TestBlockingKeys(t *testing.T) {
	f := fixture.New(t)
	gate := func(keys string) *callgate.Gate {
		return f.Gate(options{PermissionMode: callgate.BypassPermissions, Settings: `{"permissions": {` + keys + `}}`})
	}
	check(t, f, gate(`"blockReadsOutsideWorkingDirectories": true, "blockReadsExemptPaths": ["~/notes.txt"]`),
		"deny Read link-data", "ask cat $OUT/data.txt", "ask wc < $OUT/data.txt", "allow Read ~/notes.txt", "allow cat notes.txt", "allow Write $OUT/a")
	check(t, f, gate(`"blockWritesOutsideWorkingDirectories": true`),
		"deny Write $OUT/a", "deny Write .claude/settings.json", "allow Write a", "allow touch $OUT/a", "removed EnterWorktree {}")

	yes, asked := answering(result{Behavior: callgate.Allow})
	g := f.Gate(options{CanUseTool: yes, Prompter: yes, Settings: `{"permissions": {"denyInsteadOfPrompting": true}}`})
	check(t, f, g, "deny make", "removed AskUserQuestion {}")
	fixture.Equal(t, asked.Load(), 0)
}

func TestUnsureCanBeTurnedOffOnlyByTheUser(t *testing.T) {
	for file, want := range map[string]string{userFile: "allow", projectFile: "ask"} {
		f := fixture.New(t)
		f.Write(file, `{"callgate": {"unsure": "allow"}, `+denyRm+"}")
		check(t, f, f.Gate(options{PermissionMode: callgate.BypassPermissions, Trust: true}), want+" $CMD x", "deny rm x", "ask echo {1..999999}")
	}
}

func TestTrust(t *testing.T) {
	f := fixture.New(t)
	f.Write(userFile, commandHook("PreToolUse", "grep -q deploy && exit 2; true", ""))
	f.Write(projectFile, `{"disableAllHooks": true, "plansDirectory": "docs", "permissions": {"allow": ["Bash(make *)"]}}`)
	g := f.Gate(options{})
	check(t, f, g, "deny make deploy")
	fixture.Contains(t, g.Check(t.Context(), f.Call("make")).Reason, "allowed once trusted: run `callgate trust`")
	fixture.Contains(t, g.Decide(t.Context(), f.Call("make")).Reason, "--settings")
	fixture.Equal(t, g.Check(t.Context(), f.Call("npm test")).NeedsTrust, false)
	check(t, f, f.Gate(options{PermissionMode: callgate.Plan}), "deny Write docs/guide.md")

	// A folder above a repository does not vouch for it.
	f.Write("$HOME/.claude.json", `{"projects": {"$WS/..": {"hasTrustDialogAccepted": true}, "`+strings.TrimSuffix(f.WS, "/ws")+`": {"hasTrustDialogAccepted": true}}}`)
	noError(t, g.Reload())
	check(t, f, g, "ask make")

	// This is version 1 of the record, which every later release must read.
	f.Write("$HOME/.local/state/callgate/trust.json", `{"version": 1, "folders": ["$WS"]}`)
	noError(t, g.Reload())
	check(t, f, g, "allow make deploy")

	// Nor does a .git file that merely claims to be a trusted checkout's worktree.
	f.Write("$OUT/.git", "gitdir: $WS/.git/worktrees/a\n")
	f.Write("$OUT/"+projectFile, `{"permissions": {"allow": ["Bash"]}}`)
	check(t, f, f.Gate(options{Dir: f.Out}), "ask make")
	f.Write(".git/worktrees/a/gitdir", "$OUT/.git\n")
	check(t, f, f.Gate(options{Dir: f.Out}), "allow make")
}

func TestAnUntrustedHookNeverRuns(t *testing.T) {
	f := fixture.New(t)
	for _, event := range []string{"PreToolUse", "PermissionRequest", "PostToolUse"} {
		f.Write(projectFile, commandHook(event, "touch ran", ""))
		g := f.Gate(options{})
		g.Decide(t.Context(), f.Call("make"))
		g.AfterUse(t.Context(), f.Call("make"), callgate.Outcome{})
	}
	if _, err := os.Stat(f.Path("ran")); err == nil {
		t.Error("the hook ran")
	}
}

func TestReloadKeepsTheLastGoodPolicy(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{PermissionMode: callgate.BypassPermissions})
	f.Write(userFile, `{"permissions": {"deny": ["Bash(rm *)"], "disableBypassPermissionsMode": "disable"}}`)
	noError(t, g.Reload())
	f.Write(userFile, "{")
	if g.Reload() == nil {
		t.Error("a broken file reloads")
	}
	check(t, f, g, "deny rm x", "ask make")
}

func TestSavingChangesOnlyWhatItMust(t *testing.T) {
	add := policy.Add(callgate.LocalSettings, callgate.Allow, "Bash(a && b)")
	remove := add
	remove.Type = policy.RemoveRules
	replace := add
	replace.Type = policy.ReplaceRules
	for _, c := range []struct {
		before string
		update callgate.PermissionUpdate
		after  string
	}{
		{"", add, "{\n  \"permissions\": {\n    \"allow\": [\n      @\n    ]\n  }\n}\n"},
		{"{\r\n\t\"a\": 1\r\n}", add, "{\r\n\t\"a\": 1,\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t@\r\n\t\t]\r\n\t}\r\n}"},
		{"\uFEFF" + `{"permissions":{"allow":["Read"]}} // end`, add, "\uFEFF" + `{"permissions":{"allow":["Read", @]}} // end`},
		{"{\"permissions\": {\"allow\": [\n  \"Read\" // why\n]}}", add, "{\"permissions\": {\"allow\": [\n  \"Read\", // why\n  @\n]}}"},
		{"{\"permissions\": {\"allow\": [\n  \"Read\",\n]}}", add, "{\"permissions\": {\"allow\": [\n  \"Read\",\n  @,\n]}}"},
		{`{"permissions": {"allow": [ @ ]}}`, add, `{"permissions": {"allow": [ @ ]}}`},
		{"{\"permissions\": {\"allow\": [\n  @,\n  \"Read\", // why\n  @\n]}}", remove, "{\"permissions\": {\"allow\": [\n  \"Read\" // why\n  \n]}}"},
		{`{"permissions": {"allow": ["Read", @, "Edit"], "ask": ["Read"]}}`, replace, `{"permissions": {"allow": [ @], "ask": ["Read"]}}`},
		{`{"permissions": {"defaultMode": "plan"}}`, callgate.PermissionUpdate{Type: policy.SetMode, Mode: callgate.DontAsk, Destination: callgate.LocalSettings},
			`{"permissions": {"defaultMode": "dontAsk"}}`},
		{`{}`, callgate.PermissionUpdate{Type: policy.SetMode, Mode: callgate.BypassPermissions, Destination: callgate.LocalSettings}, `{}`},
	} {
		f, rule := fixture.New(t), strings.NewReplacer("@", `"Bash(a && b)"`)
		f.Write(localFile, rule.Replace(c.before))
		noError(t, f.Gate(options{}).Update(c.update))
		fixture.Equal(t, f.Read(localFile), rule.Replace(c.after))
	}
}

func TestSavingIsCareful(t *testing.T) {
	f := fixture.New(t)
	f.Write("$OUT/dotfiles/settings.json", "{}")
	noError(t, os.Chmod(f.Path("$OUT/dotfiles/settings.json"), 0o600))
	f.Link(userFile, "$OUT/dotfiles/settings.json")
	f.Link(projectFile, "$OUT/dotfiles/settings.json")
	g := f.Gate(options{})
	noError(t, g.Update(policy.Add(callgate.UserSettings, callgate.Allow, "Bash(make)")))
	check(t, f, g, "allow make")
	fixture.Contains(t, f.Read("$OUT/dotfiles/settings.json"), "Bash(make)")
	fixture.Equal(t, must(os.Stat(f.Path(userFile))).Mode().Perm(), 0o600)

	f.Write(localFile, `{"permissions": `)
	for _, u := range []callgate.PermissionUpdate{
		policy.Add(callgate.LocalSettings, callgate.Allow, "Read"),
		policy.Add(callgate.ProjectSettings, callgate.Allow, "Read"),
		policy.Add(callgate.UserSettings, callgate.Deny, "Bash(rm"),
		policy.Add(callgate.Session, callgate.Allow, "*"),
		policy.Add(effect.ManagedSettings, callgate.Allow, "Read"),
		{Type: "addRule", Destination: callgate.Session},
	} {
		if g.Update(u) == nil {
			t.Errorf("no error for %+v", u)
		}
	}
	fixture.Equal(t, f.Read(localFile), `{"permissions": `)
}

func TestSessionUpdates(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{})
	dirs := callgate.PermissionUpdate{Type: policy.AddDirectories, Destination: callgate.Session, Directories: []string{f.Out}}
	noError(t, errors.Join(g.Update(dirs, policy.Add(callgate.Session, callgate.Allow, "Bash(make)")), g.Reload()))
	check(t, f, g, "allow Read $OUT/data.txt", "allow make")
	dirs.Type = policy.RemoveDirectories
	noError(t, g.Update(dirs, callgate.PermissionUpdate{Type: policy.ReplaceRules, Destination: callgate.Session, Behavior: callgate.Allow}))
	check(t, f, g, "ask Read $OUT/data.txt", "ask make")
}

func TestFiftyProcessesSavingLoseNothing(t *testing.T) {
	if rule := os.Getenv("CALLGATE_TEST_SAVE"); rule != "" {
		g := must(callgate.New(options{ManagedDir: "no-managed"}))
		noError(t, g.Update(policy.Add(callgate.LocalSettings, callgate.Allow, rule)))
		return
	}
	f := fixture.New(t)
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
			cmd.Dir, cmd.Env = f.WS, []string{"HOME=" + f.Home, fmt.Sprintf("CALLGATE_TEST_SAVE=Bash(job %d)", i)}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	wg.Wait()
	fixture.Equal(t, len(f.Gate(options{Trust: true}).Policy().Rules()), 50)
	fixture.Equal(t, len(must(os.ReadDir(f.Path(".claude")))), 2) // and no litter
}
