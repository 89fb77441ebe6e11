package policy

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/hosts"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/redact"
	"github.com/callgate/callgate/internal/shell"
)

const (
	maxSuggestions = 5
	// maxSuggestion keeps scripts out of the settings.
	maxSuggestion = 120
)

// Missing returns the first effect that is not covered, and why it needs approval.
func (s *Subject) Missing(c Coverage) Match {
	if len(c.Gaps) == 0 {
		return Match{}
	}
	e := &s.effects[c.Gaps[0]]
	m := Match{Part: s.part(e), Reason: "no allow rule covers it"}
	switch {
	case e.Kind < effect.Use:
		m.Reason = "it cannot be judged: " + e.Target
	case e.Kind == effect.Run && e.Command.Risky != nil:
		name, _, _ := strings.Cut(e.Command.Risky[0], "=")
		m.Reason = "no allow rule covers it with " + name + " set, which can change what it does"
	case e.Kind == effect.Env:
		m.Reason = "it uses an environment variable, which may be a secret"
	case !e.Kind.IsPath():
	case !effect.Known(e.Target):
		m.Reason = "which file it uses is not known until it runs"
	case !s.everywhere(c.Gaps[0], s.policy.inside):
		m.Part, m.Reason = s.showVia(e.Target, s.place(c.Gaps[0]).names[0]), "it reaches outside the working directories"
	case e.Kind.Modifies():
		m.Reason = "no allow rule covers changing this file"
	}
	return m
}

// Suggest returns narrow allow rules that together close the gaps, or nil if a few short ones cannot.
func (s *Subject) Suggest(c Coverage) (rules []string) {
	ruled := map[*effect.Command]bool{}
	add := func(more ...string) bool {
		for _, rule := range more {
			if !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
		return len(more) > 0 && len(rules) <= maxSuggestions
	}
	addCommand := func(cmd *effect.Command) bool {
		if cmd == nil || ruled[cmd] {
			return cmd != nil
		}
		ruled[cmd] = true
		return ruled[cmd.Parent] && cmd.Parent.Runner || add(commandSuggestion(cmd)...)
	}
	for _, i := range c.Gaps {
		var ok bool
		switch e := &s.effects[i]; {
		case e.Kind == effect.Run || e.Kind == effect.Env:
			ok = addCommand(e.Command)
		case e.Kind == effect.Use:
			ok = add(s.toolSuggestion())
		case e.Kind == effect.Fetch:
			authority, _ := hosts.SplitURL(e.Target)
			host := hosts.Of(authority)
			ok = !e.Redirect && host != "" && !strings.ContainsAny(host, "*:") && add("WebFetch(domain:"+host+")")
		case e.Kind < effect.Use:
			ok = ruled[e.Command] && e.Command.Runner || s.call.Tool == "PowerShell" && isShort(e.Text) && !strings.Contains(e.Text, "*") && add("PowerShell("+e.Text+")")
		case e.Kind.IsPath() && effect.Known(e.Target):
			ok = ruled[e.Command] && !e.Redirect && s.everywhere(i, s.policy.inside) || add(s.pathSuggestions(i)...)
		}
		if !ok {
			return nil
		}
	}
	return rules
}

// isShort reports whether text is fit to be saved: short, on one line, and without a secret.
func isShort(text string) bool {
	return len(text) <= maxSuggestion && redact.Text(text) == text && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f || r == '\uFFFD' })
}

func (s *Subject) toolSuggestion() string {
	if skill := s.call.Input.String("skill"); s.call.Tool == "Skill" && !strings.Contains(skill, "*") {
		if s.call.Input.String("args") != "" {
			skill += " *"
		}
		return "Skill(" + skill + ")"
	}
	return s.call.Tool
}

// commandSuggestion prefers "npm run build *" to the exact command, and never
// puts a wildcard where code goes.
func commandSuggestion(c *effect.Command) []string {
	words, stem := c.Args, c.Stem
	if c.Short != nil && c.SameAsShort && stem > 1 && stem <= len(c.Short) && slices.Equal(c.Short[1:stem], c.Operands[:min(stem-1, len(c.Operands))]) {
		words = c.Short
	} else if c.Short != nil && len(c.Short) < len(c.Args) {
		stem = 0
	}
	if c.Stem < 0 || effect.Opaque(c.Name) || strings.Contains(words[0], "/../") {
		return nil
	}
	// Without a subcommand, a wildcard allows every use of the program.
	if stem <= 1 {
		if exact, ok := patternFor(c.Risky, words); ok && (stem == 0 || len(exact) <= 60 || c.Class == effect.Edits) {
			return []string{"Bash(" + exact + ")"}
		}
	}
	if stem == 0 || stem == 1 && c.Class == effect.Edits {
		return nil
	}
	if prefix, ok := patternFor(c.Risky, words[:stem]); ok {
		return []string{"Bash(" + prefix + " *)"}
	}
	return nil
}

// patternFor returns the pattern for exactly these words.
func patternFor(assigns, words []string) (string, bool) {
	var b strings.Builder
	b.Grow(64)
	if assigns != nil {
		words = slices.Concat(assigns, words)
	}
	for i, word := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		if name, value, _ := strings.Cut(word, "="); i < len(assigns) {
			b.WriteString(name + "=")
			word = value
		} else if i == 0 && strings.ContainsAny(word, "=:") {
			return "", false
		}
		b.WriteString(shell.Quote(word))
	}
	text := b.String()
	if strings.ContainsAny(text, `\*`) {
		text = strings.NewReplacer(`\`, `\\`, "*", `\*`).Replace(text)
	}
	return text, isShort(text)
}

func (s *Subject) pathSuggestions(i int) (rules []string) {
	e, p := &s.effects[i], s.policy
	tool := "Read"
	if e.Kind.Modifies() {
		tool = "Edit"
	}
	ok := s.everywhere(i, func(name string) bool {
		if tool == "Read" && p.inside(name) {
			return true
		}
		spec := "/" + paths.Escape(name)
		if rel, ok := paths.Below(p.dir, name); ok {
			spec = "./" + paths.Escape(rel)
		} else if rel, ok := paths.Below(p.home, name); ok && len(p.home) > 1 {
			spec = "~/" + paths.Escape(rel)
		}
		if paths.IsDir(name) {
			spec = strings.TrimSuffix(spec, "/") + "/**"
		}
		rules = append(rules, tool+"("+spec+")")
		// A rule for a folder covers all below it, which for these is too much.
		return isShort(spec) && spec == strings.TrimSpace(spec) && len(rules) <= maxSuggestions && !paths.Within(name, p.home) && name != "/"
	})
	if !ok {
		return nil
	}
	return rules
}
