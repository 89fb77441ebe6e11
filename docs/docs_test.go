package docs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

func TestLinksLeadSomewhere(t *testing.T) {
	anchors := strings.NewReplacer(" ", "-", ",", "", "`", "", "'", "")
	for page, text := range fixture.Manual(t) {
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			_, err := os.Stat(target)
			linked, _ := os.ReadFile(target) // a folder has no text
			if err != nil || m[2] != "" && !strings.Contains(anchors.Replace(strings.ToLower(string(linked))), "#-"+m[2][1:]+"\n") {
				t.Errorf("%s: %s leads nowhere", page, m[0])
			}
		}
	}
}

func TestGoExamplesAreCompiled(t *testing.T) {
	names, _ := filepath.Glob("../internal/shell/*.go")
	var source strings.Builder
	for _, name := range append(names, "examples_test.go") {
		text, _ := os.ReadFile(name)
		source.Write(text)
	}
	plain := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, block := range fixture.Blocks(t, "go") {
		for part := range strings.SplitSeq(strings.TrimPrefix(block, "import "), "\n\n") {
			if !strings.Contains(plain(source.String()), plain(part)) {
				t.Errorf("this is not in examples_test.go:\n%s", part)
			}
		}
	}
}

func TestJSONExamplesAreUnderstood(t *testing.T) {
	f := fixture.New(t)
	for _, block := range fixture.Blocks(t, "json") {
		if !strings.HasPrefix(block, `{"tool_name"`) {
			gate := f.Gate(callgate.Options{Settings: block})
			fixture.Equal(t, append(gate.Warnings(), gate.SandboxSettings().Ignored...), nil)
			continue
		}
		for line := range strings.Lines(block) {
			dec := json.NewDecoder(strings.NewReader(line))
			dec.DisallowUnknownFields()
			fixture.Equal(t, dec.Decode(new(callgate.Call)), nil)
		}
	}
}
