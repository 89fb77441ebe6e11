package callgate_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

// policyOf returns n rules of mixed kinds, many of them about the programs and folders that the calls use.
func policyOf(n int) rules {
	p := rules{Allow: []string{"Bash(npm test *)", "Bash(git add *)", "Edit(src/**)"}, Deny: []string{"Bash(git push --force *)", "Read(./.env)"}}
	for i := len(p.Allow) + len(p.Deny); i < n; i++ {
		list := []*[]string{&p.Allow, &p.Deny, &p.Allow, &p.Ask, &p.Deny}[i/10%5]
		if n <= 50 {
			list = []*[]string{&p.Allow, &p.Deny, &p.Ask}[i%3]
		}
		*list = append(*list, fmt.Sprintf([]string{"Bash(tool%d run *)", "Bash(git sub%d *)", "Bash(npm run task%d:*)", "Bash(make target%d)", "Bash(tool%d --force *)",
			"Read(./src/dir%d/**)", "Edit(**/*.ext%d)", "Read(name%d.*)", "WebFetch(domain:*.host%d.test)", "mcp__server%d__tool"}[i%10], i))
	}
	return p
}

func BenchmarkDecide(b *testing.B) {
	f := fixture.New(b)
	for _, c := range [][3]string{
		{"allowed", "allow", "npm test -- --watch"},
		{"denied", "deny", "git -C src push -f origin main"},
		{"unlisted", "ask", "cargo build --release"},
		{"compound", "allow", "cd src && git add app.ts && npm test 2>&1 | grep -v PASS | tail -5"},
		{"read", "allow", "Read $WS/src/components/button.ts"},
		{"fetch", "ask", "WebFetch https://docs.example.test/a"},
	} {
		for _, n := range []int{50, 1000, 10_000} {
			b.Run(fmt.Sprintf("%s/rules=%d", c[0], n), func(b *testing.B) {
				g, call := f.Gate(options{Permissions: policyOf(n)}), f.Call(c[2])
				b.ReportAllocs()
				for b.Loop() {
					if d := g.Check(b.Context(), call); string(d.Behavior) != c[1] {
						b.Fatal(d)
					}
				}
			})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{50, 1000, 10_000} {
		b.Run(fmt.Sprintf("rules=%d", n), func(b *testing.B) {
			f, p := fixture.New(b), policyOf(n)
			f.Write(userFile, string(must(json.MarshalIndent(map[string]map[string][]string{"permissions": {"allow": p.Allow, "ask": p.Ask, "deny": p.Deny}}, "", "  "))))
			b.ReportAllocs()
			for b.Loop() {
				must(callgate.New(f.Options(options{})))
			}
		})
	}
}
