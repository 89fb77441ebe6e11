package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate"
)

const (
	simple   = "npm test -- --watch"
	refused  = "git push origin main"
	unlisted = "cargo build --release"
	compound = "cd src && git add app.ts && npm test 2>&1 | grep -v PASS | tail -5"
)

var sizes = []int{50, 1000, 10_000}

// prefixes returns n commands of two words, and whether each is allowed. Two in five are denied.
func prefixes(n int) func(yield func(prefix string, allowed bool) bool) {
	return func(yield func(string, bool) bool) {
		_ = yield("npm test", true) && yield("git add", true) && yield("git push", false)
		for i := 3; i < n && yield(fmt.Sprintf([]string{"tool%d run", "git sub%d", "npm task%d"}[i%3], i), i%5 < 3); i++ {
		}
	}
}

func prefixRules(n int) (p callgate.Permissions) {
	for prefix, allowed := range prefixes(n) {
		list := map[bool]*[]string{true: &p.Allow, false: &p.Deny}[allowed]
		*list = append(*list, "Bash("+prefix+" *)")
	}
	return p
}

func cedarSource(n int) (source []byte) {
	for prefix, allowed := range prefixes(n) {
		effect := map[bool]string{true: "permit", false: "forbid"}[allowed]
		source = fmt.Appendf(source, "%s(principal, action, resource) when { context.command like \"%s*\" };\n", effect, prefix)
	}
	return source
}

func cedarDecides(set *cedar.PolicySet, line string, want bool) func() {
	uid := cedar.NewEntityUID("Tool", "Bash")
	request := cedar.Request{Principal: uid, Action: uid, Resource: uid, Context: cedar.NewRecord(cedar.RecordMap{"command": cedar.String(line)})}
	entities := cedar.EntityMap{}
	return func() {
		decision, _ := cedar.Authorize(set, entities, request)
		expect(bool(decision), want)
	}
}

// regoSource compares words, which is the form that OPA can index.
func regoSource(n int) string {
	var b strings.Builder
	b.WriteString("package gate\ndefault ok := false\nok if { allow; not deny }\n")
	for prefix, allowed := range prefixes(n) {
		program, subcommand, _ := strings.Cut(prefix, " ")
		fmt.Fprintf(&b, "%s if { input.argv[0] == %q; input.argv[1] == %q }\n", map[bool]string{true: "allow", false: "deny"}[allowed], program, subcommand)
	}
	return b.String()
}

func prepare(source string) rego.PreparedEvalQuery {
	return must(rego.New(rego.Query("data.gate.ok"), rego.Module("gate.rego", source)).PrepareForEval(context.Background()))
}

func opaDecides(query rego.PreparedEvalQuery, line string, want bool) func() {
	input := rego.EvalParsedInput(must(ast.InterfaceToValue(map[string][]string{"argv": strings.Fields(line)})))
	return func() { expect(must(query.Eval(context.Background(), input)).Allowed(), want) }
}

// parses is the floor: the shell parser that callgate uses, and nothing else.
func parses(line string) func() {
	parser, text := syntax.NewParser(), new(strings.Reader)
	return func() {
		text.Reset(line)
		must(parser.Parse(text, ""))
	}
}

// engines gives the peers their input ready parsed. callgate gets the line.
func engines(s *stage) {
	header("Rules", "Command", "callgate", "Parsing alone", "cedar-go", "OPA", "To cedar-go", "To OPA")
	for _, n := range sizes {
		gate, set, query := s.gate(prefixRules(n)), must(cedar.NewPolicySetFromBytes("rules", cedarSource(n))), prepare(regoSource(n))
		for _, c := range []struct {
			label, line, peers string
			want               callgate.Behavior
		}{{"allowed", simple, simple, callgate.Allow}, {"denied", refused, refused, callgate.Deny}, {"unlisted", unlisted, unlisted, callgate.Ask},
			{"five parts; the peers get one", compound, simple, callgate.Allow}} {
			allowed := c.want == callgate.Allow
			t := medians(decides(gate, bash(c.line), c.want), cedarDecides(set, c.peers, allowed), opaDecides(query, c.peers, allowed), parses(c.line))
			row(strconv.Itoa(n), c.label, show(t[0]), show(t[3]), show(t[1]), show(t[2]), ratio(t[0], t[1]), ratio(t[0], t[2]))
		}
	}
}

func load(s *stage) {
	header("Rules", "callgate", "cedar-go", "OPA", "To OPA")
	for _, n := range sizes {
		opts, policies, module := s.options(callgate.Permissions{}), cedarSource(n), regoSource(n)
		opts.Settings = settingsOf(prefixRules(n))
		t := medians(func() { must(callgate.New(opts)) }, func() { must(cedar.NewPolicySetFromBytes("rules", policies)) }, func() { prepare(module) })
		row(strconv.Itoa(n), show(t[0]), show(t[1]), show(t[2]), ratio(t[0], t[2]))
	}
}

func parallel(s *stage) {
	const calls = 4000
	decide := decides(s.gate(prefixRules(50)), bash(simple), callgate.Allow)
	in := func(goroutines int) func() {
		return func() {
			var wg sync.WaitGroup
			for range goroutines {
				wg.Go(func() {
					for range calls / goroutines {
						decide()
					}
				})
			}
			wg.Wait()
		}
	}
	header("Heap of the program", "One goroutine", "Two", "Gain")
	// With a small heap, one goroutine already keeps the second core busy collecting garbage.
	for _, size := range []int{0, 64} {
		ballast := make([]byte, size<<20)
		t := medians(in(1), in(2))
		row(fmt.Sprintf("%d MiB more", len(ballast)>>20), show(t[0]/calls), show(t[1]/calls), ratio(t[0], t[1]))
		runtime.KeepAlive(ballast)
	}
}
