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
	lookup("")
	for name := range entries {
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
