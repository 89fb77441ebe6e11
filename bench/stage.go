package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/callgate/callgate"
)

// A stage is a throwaway workspace and home. Nothing that runs on it sees the machine's own settings.
type stage struct{ root, ws, home string }

func newStage(root, name string) *stage {
	s := &stage{root, filepath.Join(root, name, "ws"), filepath.Join(root, name, "home")}
	for _, file := range []string{".env", "src/app.ts", "src/components/button.ts", ".git/HEAD"} {
		s.write(file, "text\n")
	}
	check(os.MkdirAll(s.home, 0o755))
	return s
}

func (s *stage) write(name, text string) string {
	name = filepath.Join(s.ws, name)
	check(os.MkdirAll(filepath.Dir(name), 0o755))
	check(os.WriteFile(name, []byte(text), 0o644))
	return name
}

func (s *stage) env() []string { return []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH")} }

func (s *stage) options(rules callgate.Permissions) callgate.Options {
	return callgate.Options{Dir: s.ws, Env: s.env(), NoSettingsFiles: true, Permissions: rules}
}

func (s *stage) gate(rules callgate.Permissions) *callgate.Gate {
	return must(callgate.New(s.options(rules)))
}

func settingsOf(rules callgate.Permissions) string {
	lists := map[string][]string{"allow": rules.Allow, "ask": rules.Ask, "deny": rules.Deny}
	return string(must(json.MarshalIndent(map[string]map[string][]string{"permissions": lists}, "", "  ")))
}

func bash(line string) callgate.Call {
	return callgate.Call{Tool: "Bash", Input: callgate.Input{"command": line}}
}

func decides(g *callgate.Gate, call callgate.Call, want callgate.Behavior) func() {
	return func() { expect(g.Check(context.Background(), call).Behavior, want) }
}

// build compiles a program, and returns its path.
func (s *stage) build(dir, source string) string {
	program := filepath.Join(s.root, "bin", strings.TrimSuffix(filepath.Base(source), ".go"))
	cmd := exec.Command("go", "build", "-ldflags=-s -w -X=main.managedDir="+s.root+"/managed", "-o", program, source)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(cmd.Run())
	return program
}

// process returns a function that runs a program, whose output must hold want. Its input comes from a file, if one is named.
func (s *stage) process(want, input string, args ...string) func() {
	return func() {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = s.ws, s.env()
		if input != "" {
			f := must(os.Open(input))
			defer f.Close()
			cmd.Stdin = f
		}
		if out, err := cmd.CombinedOutput(); cmd.ProcessState == nil || !strings.Contains(string(out), want) {
			log.Panicf("%q: %v: %.1000s", args, err, out)
		}
	}
}

// fill adds source files to the workspace until it has n, in folders of 20.
func (s *stage) fill(from, n int) {
	for i := from; i < n; i++ {
		var text strings.Builder
		for line := range 60 {
			fmt.Fprintf(&text, "export function handler%d(request%d) { return respond(request%[2]d, %d) }\n", i*60+line, line, i)
		}
		s.write(fmt.Sprintf("packages/p%d/d%d/file%d.ts", i/1000, i/20, i), text.String())
	}
}

// mixedRules returns n rules of all kinds, many of them about the programs and folders that the calls use.
func mixedRules(n int) callgate.Permissions {
	p := callgate.Permissions{Allow: []string{"Bash(npm test *)", "Bash(git add *)", "Edit(src/**)"}, Deny: []string{"Bash(git push --force *)", "Read(./.env)"}}
	forms := []string{"Bash(tool%d run *)", "Bash(git sub%d *)", "Bash(npm run task%d:*)", "Bash(make target%d)", "Bash(tool%d --force *)",
		"Read(./src/dir%d/**)", "Edit(**/*.ext%d)", "Read(name%d.*)", "WebFetch(domain:*.host%d.test)", "mcp__server%d__tool"}
	for i := 5; i < n; i++ {
		list := []*[]string{&p.Allow, &p.Deny, &p.Ask}[i%3]
		*list = append(*list, fmt.Sprintf(forms[i%len(forms)], i))
	}
	return p
}
