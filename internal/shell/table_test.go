package shell

import (
	"strings"
	"testing"
)

// TestRowsCompile catches a malformed or shadowed row, which would otherwise show only when its program is first used.
func TestRowsCompile(t *testing.T) {
	reached := map[*row]bool{}
	var visit func(*program)
	visit = func(p *program) {
		reached[p.ready().row] = true
		for spelling := range p.options {
			if !strings.HasPrefix(spelling, "-") || len(spelling) < 2 {
				t.Errorf("%s: %q is not an option", p.row.names, spelling)
			}
		}
		for _, sub := range p.subs {
			visit(sub)
		}
	}
	names := map[string]bool{}
	eachRow(func(name string, _ *row) { names[name] = true })
	if len(names) > len(programs)*3/4 {
		t.Fatalf("%d programs need a larger table", len(names))
	}
	for name := range names {
		visit(lookup(name))
	}
	for _, family := range families {
		for i := range family {
			if !reached[&family[i]] {
				t.Errorf("the row for %q is hidden by another", family[i].names)
			}
		}
	}
}
