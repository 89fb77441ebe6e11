package builtin

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/shell"
)

// Effects returns what a call does. A tool that is not built in may do anything.
func Effects(call effect.Call, env *shell.Env) ([]effect.Effect, error) {
	t, ok := Lookup(call.Tool)
	if !ok || t.Name != call.Tool {
		if call.Tool == "" {
			return nil, errors.New("the call names no tool")
		}
		if hinted, _ := call.Meta["readOnlyHint"].(bool); hinted || call.ReadOnly {
			return []effect.Effect{effect.Uses(effect.Observes)}, nil
		}
		return []effect.Effect{effect.Uses(effect.Changes)}, nil
	}
	if err := t.validate(call.Input); err != nil {
		return nil, err
	}
	subject := call.Input.String(t.Field)
	switch {
	case t.Name == "Monitor" && call.Input["ws"] != nil:
		socket, _ := call.Input["ws"].(map[string]any)
		return append(shell.Analyze(subject, env), effect.Uses(effect.Changes), effect.Fetches(effect.Input(socket).String("url"))), nil
	case t.Kind == effect.Script:
		return shell.Analyze(subject, env), nil
	case t.Name == "PowerShell":
		return powerShell(subject, env), nil
	case t.Kind == effect.Use:
		// A worktree elsewhere on disk needs approval.
		unasked := t.Unasked && (t.Name != "EnterWorktree" || call.Input["path"] == nil)
		return []effect.Effect{{Kind: effect.Use, Class: t.Class, Implied: unasked, Text: subject}}, nil
	case t.Name == "Glob":
		return Resolve(globRoots(subject, call.Input.String("pattern")), env)
	}
	return Resolve([]effect.Effect{{Kind: t.Kind, Target: subject, Text: subject}}, env)
}

func (t Tool) validate(in effect.Input) error {
	required := t.Field
	switch t.Name {
	case "Grep", "Glob":
		required = "pattern"
	case "Agent", "LS", "LSP":
		required = ""
	case "Monitor":
		if in["ws"] != nil {
			required = ""
		}
	}
	if required != "" && (in[required] == nil || in[required] == "" && !Filters(t.Name)) {
		return fmt.Errorf("%s needs the field %q", t.Name, required)
	}
	for field, value := range in {
		want := byte('s')
		if field != t.Field {
			want = t.typeOf(field)
		}
		if want != 0 && value != nil && !hasType(value, want) {
			return fmt.Errorf("the field %q of %s must be %s", field, t.Name, typeNames[strings.IndexByte("snba", want)])
		}
	}
	return nil
}

var typeNames = [...]string{"a string", "a number", "true or false", "an array"}

func hasType(value any, typ byte) bool {
	switch value.(type) {
	case string:
		return typ == 's'
	case float64, json.Number, int, int64:
		return typ == 'n'
	case bool:
		return typ == 'b'
	case map[string]any:
		return false
	}
	return typ == 'a'
}

// globRoots returns the folders that a Glob call lists: its pattern may lead out of its path.
func globRoots(dir, pattern string) (roots []effect.Effect) {
	patterns, ok := paths.ExpandBraces(pattern)
	if !ok {
		return []effect.Effect{{Kind: effect.Limit, Target: "the pattern has too many alternatives"}}
	}
	roots = append(roots, effect.Lists(dir))
	for _, pattern := range patterns {
		if !paths.IsAbs(pattern) && !strings.HasPrefix(pattern, "~") && !strings.Contains(pattern, "..") {
			continue
		}
		root := pattern
		if i := strings.IndexAny(pattern, "*?["); i >= 0 {
			// Each ".." after a wildcard may climb one more folder.
			root = pattern[:strings.LastIndexByte(pattern[:i], '/')+1] + strings.Repeat("../", strings.Count(pattern[i:], "/.."))
		}
		if !paths.IsAbs(root) && !strings.HasPrefix(root, "~") {
			root = path.Join(dir, root)
		}
		roots = append(roots, effect.Lists(root))
	}
	return roots
}

// powerShell is not parsed. Any of its words may be a path.
func powerShell(line string, env *shell.Env) []effect.Effect {
	effects := []effect.Effect{{Kind: effect.Unknown, Target: "PowerShell is not analysed", Text: line}}
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'();,|<>=`, r) }) {
		if len(effects) > 10_000 {
			return append(effects, effect.Effect{Kind: effect.Limit, Target: "the command has more than 10,000 words"})
		}
		target := paths.Join(env.Dir, paths.ExpandHome(strings.ReplaceAll(word, `\`, "/"), env.Home))
		effects = append(effects, effect.Effect{Kind: effect.Mention, Perhaps: true, Implied: true, Target: target, Text: word})
	}
	return effects
}

// Resolve makes declared effects ready for the rules: paths become absolute,
// and command lines become their own effects.
func Resolve(declared []effect.Effect, env *shell.Env) ([]effect.Effect, error) {
	if len(declared) == 0 {
		return []effect.Effect{effect.Uses(effect.Changes)}, nil
	}
	effects := make([]effect.Effect, 0, len(declared))
	for _, e := range declared {
		switch {
		case e.Kind == effect.Script:
			effects = append(effects, shell.Analyze(e.Target, env)...)
			continue
		case e.Kind == effect.Run && e.Command == nil:
			return nil, errors.New("a Run effect has no command: declare it with effect.Runs")
		case !effect.Known(e.Target):
			return nil, fmt.Errorf("%q holds a NUL byte", e.Target)
		case e.Kind.IsPath() && len(e.Target) > paths.MaxLength:
			return nil, fmt.Errorf("a path is longer than %d bytes", paths.MaxLength)
		case e.Kind.IsPath():
			if trimmed := strings.TrimSpace(e.Target); trimmed != e.Target { // some tools trim
				also := e
				also.Target = paths.Join(env.Dir, paths.ExpandHome(trimmed, env.Home))
				effects = append(effects, also)
			}
			e.Target = paths.Join(env.Dir, paths.ExpandHome(e.Target, env.Home))
		}
		effects = append(effects, e)
	}
	return effects, nil
}
