package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// An invocation is a command line read by its program's row.
type invocation struct {
	cmd  effect.Command
	prog *program // of the last subcommand; nil for an unknown program
	// given are the known options in order, and operands the words after the subcommands.
	given    []given
	operands []string
	marks    trait // of the options given
	// rest are the words after the last subcommand, unparsed.
	rest []string
	// otherwise is the command if what was taken for a subcommand is an unknown option's value.
	otherwise []string
	// stray is set when the subcommand is not in the table.
	stray bool
	// unsure is set after an option that is not in the table.
	unsure bool
}

type given struct {
	*option
	value string
	// before is the number of operands that precede it.
	before int
}

// Describe reads the words of a command, or of a rule, by the tables.
func Describe(args []string) *effect.Command {
	var v invocation
	v.parse(args)
	return &v.cmd
}

// programName returns the name under which a program is known, and whether the
// word surely means that program: "./ls" may be anything.
func programName(word string) (name string, genuine bool) {
	dir, name := path.Split(word)
	return name, dir == "" || listed("/bin/ /usr/bin/ /sbin/ /usr/sbin/ /usr/local/bin/ /opt/homebrew/bin/", dir)
}

// find also knows "python3.12", and "GIT" or "git.exe" as other systems run them.
func find(name string) (p *program, exact bool) {
	if p = lookup(name); p != nil {
		return p, true
	}
	if plain := strings.TrimRight(strings.TrimSuffix(strings.ToLower(name), ".exe"), "0123456789."); plain != name {
		p = lookup(plain)
	}
	return p, false
}

func (v *invocation) parse(args []string) {
	c := &v.cmd
	name, genuine := programName(args[0])
	p, exact := find(name)
	c.Args, c.Name, c.Stem, v.prog, v.rest = args, name, 1, p, args[1:]
	if p != nil && !exact {
		c.Name = strings.TrimSuffix(strings.ToLower(name), ".exe")
	}
	if genuine && name != args[0] {
		c.Short, c.SameAsShort = slices.Concat([]string{name}, args[1:]), true
	}
	if len(args) > 1 {
		c.Operands = make([]string, 0, len(args)-1)
	}
	subs := v.words(args)
	v.operands = c.Operands[subs:]
	if v.prog == nil {
		if len(args) > 1 && isWord(args[1]) {
			c.Stem = 2
		}
		return
	}
	v.classify(genuine && exact)
	v.respell()
}

// words reads the options and operands, and returns the number of subcommands.
func (v *invocation) words(args []string) (subs int) {
	c := &v.cmd
	open, loose, sameAsShort := v.prog == nil || v.prog.traits&raw == 0, false, true
	var short []string // the subcommands as written
	for i := 1; i < len(args); i++ {
		word, p := args[i], v.prog
		switch {
		case !open:
		case word == "--":
			c.Flags, open = append(c.Flags, effect.Flag{Name: word}), false
			continue
		case len(word) > 1 && word[0] == '-' || i == 1 && p != nil && p.traits&oldStyle != 0 && isLetters(word):
			var used int
			used, loose = v.option(word, args[i+1:], len(c.Operands)-subs)
			i += used
			open = v.marks&ends == 0
			continue
		case mayBeOption(word):
			v.unsure = v.unsure || p != nil && p.touchy
		}
		if open && strings.Contains(word, effect.GapWords) && effect.Opaque(word) {
			c.OpenFlags = c.OpenFlags || i < len(args)-1 || p == nil || !p.files
		}
		if i == 1 && c.Name == "cargo" && strings.HasPrefix(word, "+") {
			v.unsure, short = true, []string{} // a toolchain, before the subcommand
			continue
		}
		if p != nil && p.subs != nil && len(c.Operands) == subs && !v.stray {
			sub := p.subs[word]
			if loose && i+1 < len(args) && p.subs[args[i+1]] != nil {
				if loose = false; sub == nil {
					continue // the value of an unknown option
				}
				v.otherwise = slices.Concat(args[:i], args[i+1:])
			}
			if v.stray = sub == nil && p.roles == nil; sub != nil || v.stray && !loose {
				if sub != nil {
					v.prog, word = sub.ready(), sub.name
				}
				for j := range c.Flags {
					c.Flags[j].Global = true
				}
				if subs++; len(c.Flags) > 0 || short != nil {
					short = slices.Concat([]string{c.Name}, c.Operands, args[i:i+1])
					c.Short = slices.Concat(short, args[i+1:])
					sameAsShort = sameAsShort && !v.unsure && v.marks&raises == 0
					c.SameAsShort = sameAsShort && (c.SameAsShort || c.Name == args[0])
				}
				c.Operands, c.Stem, v.rest, loose = append(c.Operands, word), subs+1, args[i+1:], false
				open = open && v.prog.traits&raw == 0
				continue
			}
		}
		if loose && len(c.Operands) < 64 {
			c.Loose |= 1 << len(c.Operands)
		}
		c.Operands, loose = append(c.Operands, word), false
		if p != nil && !v.stray {
			r := p.role(len(c.Operands) - subs - 1)
			open = open && p.traits&ordered == 0 && r != payload && r != remote && r != script
		}
	}
	return subs
}

// mayBeOption reports whether a word begins with a gap, or can be split at one.
func mayBeOption(word string) bool {
	return strings.HasPrefix(word, effect.GapWord) || strings.Contains(word, effect.GapWords)
}

// option reads one word of options. It returns how many further words it took,
// and whether the next may be the value of an unknown option.
func (v *invocation) option(word string, next []string, before int) (used int, loose bool) {
	p := v.prog
	if v.stray && p.traits&inherits == 0 {
		p = nil
	}
	spelling, value, attached := strings.Cut(word, "=")
	dashed := word[0] == '-'
	if p != nil && p.traits&longDash != 0 && p.option(spelling) == nil && strings.HasPrefix(spelling, "--") {
		spelling = spelling[1:]
	}
	o := p.option(spelling)
	long := strings.HasPrefix(word, "--") || p != nil && p.traits&longDash != 0
	switch {
	case p != nil && p.traits&numeric != 0 && (isDigits(word[1:]) || word[1:] == effect.GapNumber):
		v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: word})
		return 0, false
	case o != nil && (long || len(spelling) > 2):
		return v.take(o, value, attached, next, before), false
	case long || p == nil && (len(word) > 5 || !isLetters(word[1:])):
		v.unsure = true
		if p != nil && len(spelling) > 3 {
			if o = p.abbreviated(spelling); o != nil {
				return v.take(o, value, attached, next, before), false
			}
		}
		v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: spelling, Value: value})
		return 0, !attached
	}
	for letters := strings.TrimPrefix(word, "-"); letters != ""; {
		spelling = word
		if len(word) != 2 || !dashed {
			spelling = "-" + letters[:1]
		}
		if letters = letters[1:]; len(word)-len(letters) > 64 && strings.Contains(word[:len(word)-len(letters)-1], spelling[1:]) {
			continue // a repeat, in a word too long to record them all
		}
		switch o = p.option(spelling); {
		case o == nil:
			v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: spelling})
			v.unsure, loose = true, letters == ""
		case o.arity == noValue || !dashed:
			used += v.take(o, "", false, next[used:], before)
		default:
			return v.take(o, letters, letters != "", next, before), false
		}
	}
	return used, loose
}

// take records a known option, and returns how many further words are its value.
func (v *invocation) take(o *option, value string, attached bool, next []string, before int) (used int) {
	if !attached && o.arity >= oneValue {
		if used = min(int(o.arity-oneValue)+1, len(next)); used > 0 {
			value = next[used-1]
		}
	}
	if strings.Contains(value, effect.GapWords) && v.prog.touchy {
		v.unsure = true
	}
	v.given = append(v.given, given{o, value, before})
	v.marks |= o.marks
	if o.means == nil {
		v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: o.name, Value: value})
	}
	for _, name := range o.means {
		v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: name})
	}
	return used
}

// classify settles the class. Whatever the table does not know is never read-only.
func (v *invocation) classify(genuine bool) {
	c, p := &v.cmd, v.prog
	c.Class = p.row.class
	for _, g := range v.given {
		if g.marks&lowers != 0 {
			c.Class = g.class
		}
	}
	for _, g := range v.given {
		if g.marks&raises != 0 {
			c.Class = c.Class.And(g.class)
		}
	}
	extra := len(v.operands) > 0 && p.role(len(v.operands)-1) == "" && !p.runs()
	switch {
	case !genuine:
		c.Class = changes
	case len(c.Args) == 2 && (c.Args[1] == "--version" || c.Args[1] == "--help" && p.row.class != changes):
		c.Class = harmless
	case v.unsure || v.stray || extra:
		c.Class = changes
	case p.files && slices.ContainsFunc(c.Args, mayBeSplit):
		c.Class = c.Class.And(observes) // the pieces may name any file
	}
	c.Wraps = p.traits&wraps != 0
	c.Runner = c.Wraps || p.runs()
	c.Files = p.files && len(p.roles) == 1 && p.parent == nil
	if p.traits&task != 0 && len(v.operands) > 0 && len(v.rest) > 0 && v.rest[0] == v.operands[0] {
		c.Stem++
	} else if p.traits&task != 0 || p.runs() || p.subs != nil && !v.stray || p.parent == nil && p.row.class > edits {
		c.Stem = 0
	}
}

func mayBeSplit(word string) bool { return strings.Contains(word, effect.GapWords) }

// runs reports whether the program's last operands are a command or a script with its arguments.
func (p *program) runs() bool {
	return slices.ContainsFunc(p.roles, func(r role) bool { return r == payload || r == remote || r == script || r == code })
}

// respell adds the options that an operand stands for.
func (v *invocation) respell() {
	if v.prog.traits&refspecs == 0 {
		return
	}
	for i, operand := range v.operands {
		if ref, ok := strings.CutPrefix(operand, "+"); ok {
			v.operands[i] = ref
			v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: "-f"})
		} else if len(operand) > 1 && operand[0] == ':' {
			v.operands[i] = operand[1:]
			v.cmd.Flags = append(v.cmd.Flags, effect.Flag{Name: "-d"})
		}
	}
}

// has reports whether any of the options, by its first spelling, was given.
func (v *invocation) has(names ...string) bool {
	_, ok := v.value(names...)
	return ok
}

// value returns the last value given for any of the options.
func (v *invocation) value(names ...string) (string, bool) {
	for _, g := range slices.Backward(v.given) {
		if slices.Contains(names, g.name) {
			return g.value, true
		}
	}
	return "", false
}

// values returns every value given for an option.
func (v *invocation) values(name string) (values []string) {
	for _, g := range v.given {
		if g.name == name {
			values = append(values, g.value)
		}
	}
	return values
}

func isLetters(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') })
}

// isWord reports whether s looks like a subcommand.
func isWord(s string) bool {
	return s != "" && s[0] >= 'a' && s[0] <= 'z' && len(s) < 32 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz-_:") == ""
}
