package callgate_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

// hugeCommands are within, or past, the limits in docs/shell.md.
func hugeCommands() map[string][2]string {
	r := strings.Repeat
	var variables, files strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&variables, "v%d=1;", i)
		fmt.Fprintf(&files, " f%d", i)
	}
	return map[string][2]string{
		"a long here-document":  {"allow", "cat > a.py <<'EOF'\n" + r("print('some text', 1)\n", 40_000) + "EOF"},
		"long inline code":      {"allow", "python3 - <<'EOF'\n" + r("run('ls', 'a.txt')\n", 10_000) + "EOF"},
		"a long chain":          {"allow", r("ls && ", 9000) + "ls"},
		"a chain of 20,000":     {"ask", r("ls && ", 20_000) + "ls"},
		"a long pipeline":       {"allow", r("cat | ", 9000) + "cat"},
		"many operands":         {"allow", "cat" + files.String()},
		"a deny at the end":     {"deny", r("ls; ", 20_000) + "rm x"},
		"a deny before a limit": {"deny", "rm x\n" + r("(", 150_000)},
		"too long":              {"ask", r("a", 1<<20+1)},
		"too many commands":     {"ask", r("a;", 500_000)},
		"too long a chain":      {"ask", r("a&&", 340_000) + "a"},
		"too many words":        {"ask", r("a ", 500_000)},
		"too many variables":    {"ask", variables.String()},
		"too many new files":    {"ask", "touch" + files.String()},
		"parentheses":           {"ask", r("(", 500_000)},
		"quoted parentheses":    {"ask", r(`(echo ")";`, 100_000)},
		"substitutions":         {"ask", r("$(", 500) + r(")", 500)},
		"defaults":              {"ask", "echo " + r("${a:-", 200_000)},
		"negations":             {"ask", "[[ " + r("! ", 400_000) + "a ]]"},
		"a long sum":            {"ask|allow", "echo $((" + r("1+", 500_000) + "1))"},
		"a long test":           {"ask", "[[ " + r("a && ", 200_000) + "a ]]"},
		"elifs":                 {"ask|allow", "if a; then b; " + r("elif a; then b; ", 60_000) + "fi"},
		"brace products":        {"ask", "echo " + r("{a,b}", 60)},
		"brace ranges":          {"ask", "echo {1..9999999999}"},
		"nested braces":         {"ask", "echo " + r("{a,", 200_000) + r("}", 200_000)},
		"doubling":              {"ask", "a=aaaaaaaa;" + r("a=$a$a;", 60)},
		"doubling arrays":       {"ask", "a=(a);" + r(`a=("${a[@]}" "${a[@]}");`, 60)},
		"nested loops":          {"ask", r("for i in 1 2 3 4 5 6 7 8; do ", 30) + "ls" + r("; done", 30)},
		"wrappers":              {"ask", r("env ", 200_000) + "ls"},
		"evals":                 {"ask", r("eval ", 200_000) + "ls"},
		"a self-eval":           {"ask", `a='eval "$a"; eval "$a"'; eval "$a"`},
		"a self-trap":           {"ask", `a='trap "$a" EXIT'; eval "$a"`},
		"a self-reference":      {"ask", "a=b b=a; echo $((a))"},
		"a find expression":     {"ask", "find . " + r("! ", 150_000) + "-name a"},
		"a find chain":          {"ask|allow", "find . " + r("-name a -o ", 3000) + "-name a | xargs cat"},
		"an awk program":        {"allow", "awk '" + r("#\n/[a]/\n", 100_000) + "'"},
		"a sed script":          {"allow", "sed '" + r(":a\n", 300_000) + "'"},
		"bundled options":       {"allow", "ls -" + r("l", 900_000)},
		"options and names":     {"ask|allow", "git " + r("-C . ", 90_000) + "status"},
		"a star pattern":        {"allow", "ls " + r("*a", 2000) + "b"},
		"a deep path":           {"ask|allow", "cat " + r("a/", 400_000)},
		"a deep folder":         {"ask|allow", r("cd a; ", 20_000) + "cat b"},
		"many links":            {"ask|allow", r("ln -s a b; cp -r c d; ", 5000)},
		"many searches":         {"ask|allow", r("grep -r a docs; ", 30_000)},
	}
}

func hugeGate(t testing.TB) *callgate.Gate {
	return fixture.New(t).Gate(options{PermissionMode: callgate.BypassPermissions, DisallowedTools: []string{"Bash(rm *)", "Bash(curl * | sh)", "Read(.env)"}})
}

func TestHugeCommands(t *testing.T) {
	g := hugeGate(t)
	for name, c := range hugeCommands() {
		expect(t, c[0], g.Check(t.Context(), callgate.Call{Tool: "Bash", Input: callgate.Input{"command": c[1]}}), name)
	}
}

// BenchmarkHugeCommands also reports the memory that the process has taken from the system so far.
func BenchmarkHugeCommands(b *testing.B) {
	g := hugeGate(b)
	for name, c := range hugeCommands() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				g.Check(b.Context(), callgate.Call{Tool: "Bash", Input: callgate.Input{"command": c[1]}})
			}
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			b.ReportMetric(float64(m.Sys>>20), "MiB")
		})
	}
}

func FuzzCommand(f *testing.F) {
	for _, g := range readCases() {
		for _, c := range g.calls {
			f.Add(c[1])
		}
	}
	fix := fixture.New(f)
	g := fix.Gate(options{PermissionMode: callgate.AcceptEdits, DisallowedTools: []string{"Bash(git push -f *)", "Read(/.env)", "Edit(/docs/**)"}})
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, " /") {
			t.Skip("it may walk the whole disk")
		}
		expect(t, "allow|ask|deny", g.Check(t.Context(), callgate.Call{Tool: "Bash", Input: callgate.Input{"command": line}}), line)
		if !strings.Contains(line, "\x00") { // nothing that follows can undo a command
			expect(t, "deny", g.Check(t.Context(), callgate.Call{Tool: "Bash", Input: callgate.Input{"command": "git push -f\n" + line}}), line)
		}
	})
}

func FuzzSettings(f *testing.F) {
	for _, g := range readCases() {
		for _, rule := range append(g.opts.Permissions.Deny, g.opts.Permissions.Allow...) {
			f.Add(fmt.Sprintf(`{"permissions": {"allow": [%q], "deny": [%[1]q]}} // end`, rule), rule)
		}
	}
	fix := fixture.New(f)
	calls := []callgate.Call{fix.Call("git push -f | cat a > b"), fix.Call("WebFetch https://a.test")}
	f.Fuzz(func(t *testing.T, text, rule string) {
		for _, opts := range []options{{Settings: "\n" + text}, {Permissions: rules{Allow: []string{rule}, Ask: []string{rule}}}} {
			opts.NoSettingsFiles, opts.NoCommandHooks = true, true
			if g, err := callgate.New(fix.Options(opts)); err == nil {
				for _, call := range calls {
					expect(t, "allow|ask|deny|removed", g.Check(t.Context(), call), text+rule)
				}
			}
		}
	})
}
