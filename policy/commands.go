package policy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// commandRules are the Bash rules of one behaviour.
type commandRules struct {
	first *Rule
	texts index[commandText]
	// Deny and ask rules also match by shape. shapes is keyed by program and
	// subcommands, and programs holds them again for commands that are not fully known.
	shapes   index[*shape]
	programs map[string][]*shape
	// lines are deny and ask patterns that are tried on the whole line too.
	lines []globRule
}

// A commandRule matches one command. In a pattern with operators, next matches the following one.
type commandRule struct {
	rule   *Rule
	after  string
	next   *commandRule
	texts  []globRule
	shapes []*shape
	// exact is set if there is no wildcard, and assigns if the pattern begins with NAME=value.
	exact, assigns, redirects bool
}

type commandText struct {
	globRule
	of *commandRule
}

func (x *commandRules) add(spec string, r *Rule, strict bool, home string) error {
	body, open := cutOpenEnd(spec)
	colon := open && strings.HasSuffix(spec, ":*")
	body = readEscapes(body)
	if open && !strict && strings.Contains(body, wild) {
		body, open = body+" "+wild, false // only a sole wildcard may also match nothing
	}
	parts, balanced := splitPattern(body)
	if len(parts) == 0 {
		return errors.New("it names no command")
	}
	if !balanced {
		parts = []part{{written: body}}
	}
	var head *commandRule
	for i, p := range slices.Backward(parts) {
		last := i == len(parts)-1
		// What a denied pipeline feeds may have any arguments.
		cr := newCommandRule(p, open && last || strict && p.after == "|", strict, home)
		cr.rule, cr.next, head = r, head, cr
	}
	if strict && colon && len(parts) == 1 { // "npm run deploy:*" is also meant for "deploy:prod"
		head.texts = append(head.texts, globRule{glob: glob(body + ":" + wild)})
	}
	if strict && (len(parts) > 1 || head.redirects || strings.HasPrefix(body, wild)) {
		x.lines = append(x.lines, globRule{glob: glob(body), open: open, rule: r})
	}
	for _, text := range head.texts {
		x.texts.add(text.glob.prefix(), commandText{text, head})
	}
	for _, s := range head.shapes {
		if x.programs == nil {
			x.programs = map[string][]*shape{}
		}
		x.shapes.add(s.key(), s)
		x.programs[s.program] = append(x.programs[s.program], s)
	}
	if x.first == nil {
		x.first = r
	}
	return nil
}

func newCommandRule(p part, open, strict bool, home string) *commandRule {
	cr := &commandRule{after: p.after, redirects: p.redirects, exact: !open && !strings.Contains(p.written, wild)}
	name, _, _ := strings.Cut(p.written, " ")
	cr.assigns = strings.Contains(name, "=")
	cr.texts = []globRule{{glob: glob(p.written), open: open}}
	for _, words := range [...][]string{p.words, withHome(p.words, home)} {
		if words == nil {
			continue
		}
		if !isJoined(p.written, words) {
			cr.texts = append(cr.texts, globRule{glob: glob(joinWords(words[0], words[1:], !strict)), open: open})
		}
		if strict && !cr.assigns && !cr.redirects {
			if s := newShape(words, open, cr); s != nil {
				cr.shapes = append(cr.shapes, s)
			}
		}
	}
	return cr
}

func (x *commandRules) seal() {
	x.texts.seal()
	x.shapes.seal()
}

// spellings appends the texts under which a deny or ask pattern may name a command.
func spellings(texts []string, c *effect.Command) []string {
	if c.Name == c.Args[0] && isJoined(c.Text, c.Args) {
		texts = append(texts, c.Text)
	} else if texts = append(texts, joinWords(c.Name, c.Args[1:], false), c.Text); c.Name != c.Args[0] {
		texts = append(texts, joinWords(c.Args[0], c.Args[1:], false))
	}
	if c.Short != nil {
		texts = append(texts, joinWords(c.Name, c.Short[1:], false))
	}
	for _, assigns := range [...][]string{c.Assigns, c.Risky} {
		for _, assign := range assigns {
			texts = append(texts, assign+" "+texts[0])
		}
	}
	if c.Statement != c.Text {
		texts = append(texts, c.Statement)
	}
	return texts
}

// restrict returns a deny or ask rule that matches the command of effect i, or else one that might.
func (x *commandRules) restrict(effects []effect.Effect, i int) (rule *Rule, sure bool) {
	c := effects[i].Command
	if x.first == nil {
		return nil, false
	}
	if effect.Opaque(c.Name) {
		return x.first, false
	}
	take := func(cr *commandRule, fit fit) bool {
		if fit = min(fit, cr.followed(effects, i)); fit > misses && (rule == nil || fit == fits) {
			rule, sure = cr.rule, fit == fits
		}
		return sure
	}
	texts := spellings(make([]string, 0, 4), c)
	for _, text := range texts {
		if text != "" && x.texts.find(text, func(t *commandText) bool { return t.namesCommand(text, c) && take(t.of, fits) }) != nil {
			return rule, sure
		}
	}
	shapes := x.programs[c.Name]
	switch {
	case shapes == nil:
	case isVague(c) || len(shapes) <= 4:
		_ = slices.ContainsFunc(shapes, func(s *shape) bool { return take(s.of, s.fit(c)) })
	default:
		x.shapes.find(joinWords(c.Name, c.Operands, false), func(s **shape) bool { return take((*s).of, (*s).fit(c)) })
	}
	return rule, sure
}

// namesCommand keeps "rm*" from matching "rm=1 ls", and "ls * f" from matching "ls > f".
func (t *commandText) namesCommand(text string, c *effect.Command) bool {
	if text == c.Statement && text != c.Text && !t.of.redirects {
		return false
	}
	name, _, _ := strings.Cut(text, " ")
	return t.matches(text) && (t.of.assigns || t.glob[0] == wild[0] || !strings.Contains(name, "="))
}

// followed reports whether the rest of a denied sequence comes after effect i,
// whatever stands in between.
func (cr *commandRule) followed(effects []effect.Effect, i int) fit {
	// Each part takes the first command that it can, which keeps this linear.
	const horizon = 1000
	result, before := fits, effects[i].Command
	for cr = cr.next; cr != nil; cr = cr.next {
		found := misses
		for end := min(len(effects), i+horizon); found == misses && i+1 < end; {
			i++
			c := effects[i].Command
			if effects[i].Kind == effect.Run && c.Seq > before.Seq && (cr.after != "|" || c.Pipeline != 0 && c.Pipeline == before.Pipeline) {
				found = cr.fit(c)
			}
		}
		if found == misses {
			return misses
		}
		result, before = min(result, found), effects[i].Command
	}
	return result
}

func (cr *commandRule) fit(c *effect.Command) (best fit) {
	for _, text := range spellings(nil, c) {
		if slices.ContainsFunc(cr.texts, func(t globRule) bool { return text != "" && t.matches(text) }) {
			return fits
		}
	}
	for _, s := range cr.shapes {
		best = max(best, s.fit(c))
	}
	return best
}

// readings appends the texts by which an allow pattern may name a command.
// Each says all that decides what runs, so none leaves out a risky variable.
func readings(texts []string, c *effect.Command) []string {
	if c.Risky == nil && c.Assigns == nil && c.Short == nil && isJoined(c.Text, c.Args) && !strings.Contains(c.Args[0], "/../") {
		texts = append(texts, c.Text)
		if c.Statement != c.Text {
			texts = append(texts, c.Statement)
		}
		return texts
	}
	program := c.Args[0]
	climbs := strings.Contains(program, "/../")
	if climbs {
		program = path.Clean(program)
	}
	line := joinWords(program, c.Args[1:], true)
	prefix := func(assigns []string) string {
		if assigns == nil {
			return ""
		}
		return joinWords(assigns[0], assigns[1:], true) + " "
	}
	texts = append(texts, prefix(c.Risky)+line)
	if c.Short != nil && c.SameAsShort {
		texts = append(texts, prefix(c.Risky)+joinWords(c.Short[0], c.Short[1:], true))
	}
	shown := !slices.ContainsFunc(c.Risky, func(risky string) bool {
		name, _, _ := strings.Cut(risky, "=")
		return !slices.ContainsFunc(c.Assigns, func(assign string) bool { return strings.HasPrefix(assign, name+"=") })
	})
	if shown && !climbs {
		texts = append(texts, prefix(c.Assigns)+line, c.Text, c.Statement)
	}
	return texts
}

// cover returns an allow rule for the command of effect i. For a sequence, the
// commands that follow must be those of the pattern, and are returned too.
func (x *commandRules) cover(effects []effect.Effect, i int) (found *commandRule, following []*effect.Command) {
	if x.first == nil {
		return nil, nil
	}
	c := effects[i].Command
	for _, text := range readings(make([]string, 0, 4), c) {
		t := x.texts.find(text, func(t *commandText) (ok bool) {
			if text == "" || !t.namesCommand(text, c) || !t.of.assigns && c.Risky != nil {
				return false
			}
			following, ok = t.of.sequence(effects[i+1:], c)
			return ok
		})
		if t != nil {
			return t.of, following
		}
	}
	return nil, nil
}

func (cr *commandRule) sequence(effects []effect.Effect, first *effect.Command) (following []*effect.Command, ok bool) {
	for i := 0; cr.next != nil; i++ {
		if i == len(effects) {
			return nil, false
		}
		c := effects[i].Command
		if effects[i].Kind != effect.Run || c.Parent != first.Parent || c.After == "" {
			continue
		}
		cr = cr.next
		if c.After != cr.after || !slices.ContainsFunc(readings(nil, c), func(text string) bool {
			return slices.ContainsFunc(cr.texts, func(t globRule) bool { return text != "" && (&commandText{t, cr}).namesCommand(text, c) })
		}) {
			return nil, false
		}
		following = append(following, c)
	}
	return following, true
}
