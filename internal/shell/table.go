package shell

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/callgate/callgate/effect"
)

// A row says what a program or subcommand does. Each family has its rows at the
// top of its file, and docs/programs.md explains how to write one.
type row struct {
	// names is "git stash list". Within a word, "," separates programs that
	// share the row and "|" separates other names for the same thing.
	names string
	class effect.Class
	// options is a list such as "-n|--lines= -o=write -r:tree [abc]": spellings,
	// then "=" and a role if there is a value, then ":" and a mark. The value of
	// "=?" is optional and attached, "==" takes two, and [abc] is -a -b -c.
	options string
	// operands gives the role of each operand, and then the traits. After a
	// role, "*" repeats it, and "." also stands for the current folder if there is none.
	operands string
	// special, if set, follows what a table cannot say, in place of the operands' roles.
	special func(*call)
}

const (
	changes  = effect.Changes
	edits    = effect.Edits
	observes = effect.Observes
	harmless = effect.Harmless
)

// A role is what a program does with a word.
type role string

const (
	text    role = "text"
	list    role = "list"    // lists it, or looks at its metadata
	read    role = "read"    // reads it
	search  role = "search"  // reads all below it
	write   role = "write"   // creates or overwrites it
	edit    role = "edit"    // reads and changes it
	remove  role = "remove"  // removes it
	enter   role = "enter"   // works in this folder
	tracks  role = "tracks"  // reads it, if it is a file of the repository
	reverts role = "reverts" // changes it, if it is a file of the repository
	names   role = "names"   // may read it
	makes   role = "makes"   // may write it
	mention role = "mention" // may read or write it
	data    role = "data"    // reads the file after "@", if there is one
	url     role = "url"     // fetches it
	code    role = "code"    // runs it as shell code
	inline  role = "inline"  // runs it as code of another language
	script  role = "script"  // runs the file
	payload role = "payload" // runs it and the words after it as a command
	remote  role = "remote"  // as payload, on another machine or in a container
)

var roles = [...]role{text, list, read, search, write, edit, remove, enter, tracks, reverts, names, makes, mention, data, url, code, inline, script, payload, remote}

// A trait is a habit of a program, or a mark on one of its options.
type trait uint32

const (
	ordered  trait = 1 << iota // options end at the first operand
	raw                        // there are no options
	longDash                   // long options have one dash
	numeric                    // -20 is an option
	inherits                   // subcommands take the options of this row too
	wraps                      // does nothing but run its payload
	assigns                    // NAME=value words may precede the payload
	task                       // the first operand names what is done, as in "npm run build"
	subset                     // prints some of the lines that it is given
	silent                     // prints nothing
	counts                     // prints a number or a hash
	repo                       // obeys the configuration of a git repository
	refspecs                   // "+ref" means --force and ":ref" means --delete
	keepLink                   // acts on a link, not on its target
	oldStyle                   // the first word holds options, as in "tar xf"

	tree   // an option that extends the operands to all below them
	follow // an option that follows links
	first  // an option that takes the place of the first operand
	ends   // an option after which the words belong to something else
	alters // an option that makes read operands edited ones
	lowers // an option that gives the program the option's class
	raises // an option that adds the option's class to the program's
)

var traitNames = [...]string{"ordered", "raw", "longdash", "numeric", "inherits", "wraps", "assigns", "task", "subset", "silent",
	"counts", "repo", "refspecs", "keeplink", "oldstyle", "tree", "follow", "first", "ends", "alters"}

var classNames = [...]string{changes: "changes", edits: "edits", observes: "observes", harmless: "harmless"}

type arity uint8

const (
	noValue arity = iota
	optionalValue
	oneValue
	twoValues
)

type option struct {
	name  string // the first spelling
	arity arity
	role  role
	marks trait
	class effect.Class
	// means, if set, are the options that this one abbreviates.
	means []string
}

// A program is a compiled row.
type program struct {
	name   string
	row    *row
	parent *program
	subs   map[string]*program

	compiled sync.Once
	options  map[string]*option
	roles    []role
	repeats  bool // the last role
	dot      bool
	traits   trait
	// touchy is set if an option can make the program do more than its class says.
	touchy bool
	// files is set if its operands include paths.
	files bool
}

// families is filled at start, as the rows refer to functions that look rows up.
var families [][]row

func init() {
	families = [][]row{builtinRows, fileRows, textRows, searchRows, systemRows, wrapperRows, gitRows, serviceRows, languageRows}
}

// programs holds the first word of every row, by its hash. A program's rows are
// compiled when it is first met: the hook starts for each call, and meets few.
var (
	indexed  sync.Once
	programs [1024]struct {
		name    string
		program atomic.Pointer[program]
	}
)

// slot returns where a name is in programs, or would be.
func slot(name string) (i int) {
	for _, c := range []byte(name[:min(len(name), 32)]) {
		i = (i*31 + int(c)) % len(programs)
	}
	for programs[i].name != "" && programs[i].name != name {
		i = (i + 1) % len(programs)
	}
	return i
}

// eachRow calls f for each row, once with each program that it is about.
func eachRow(f func(name string, r *row)) {
	for _, family := range families {
		for i := range family {
			for names, _, _ := strings.Cut(family[i].names, " "); names != ""; {
				var name string
				name, names, _ = strings.Cut(names, ",")
				f(name, &family[i])
			}
		}
	}
}

// lookup returns the program with the given name, or nil.
func lookup(name string) *program {
	indexed.Do(func() { eachRow(func(name string, _ *row) { programs[slot(name)].name = name }) })
	entry := &programs[slot(name)]
	if p := entry.program.Load(); p != nil || entry.name == "" {
		return p
	}
	p := &program{name: entry.name, row: &unlisted}
	eachRow(func(of string, r *row) {
		if of == name {
			_, subcommands, _ := strings.Cut(r.names, " ")
			p.link(subcommands, r)
		}
	})
	entry.program.CompareAndSwap(nil, p.ready())
	return entry.program.Load()
}

// unlisted is the row of a program that is only known through its subcommands.
var unlisted = row{class: changes}

func (p *program) link(subcommands string, r *row) {
	if subcommands == "" {
		p.row = r
		return
	}
	if p.subs == nil {
		p.subs = map[string]*program{}
	}
	word, rest, _ := strings.Cut(subcommands, " ")
	for group := range strings.SplitSeq(word, ",") {
		name, _, _ := strings.Cut(group, "|")
		sub := p.subs[name]
		if sub == nil {
			sub = &program{name: name, row: &unlisted, parent: p}
		}
		for alias := range strings.SplitSeq(group, "|") {
			p.subs[alias] = sub
		}
		sub.link(rest, r)
	}
}

// ready compiles the row. It panics on a malformed one, which a test rules out.
func (p *program) ready() *program {
	p.compiled.Do(func() {
		p.options = make(map[string]*option, strings.Count(p.row.options, "-")/2)
		for spec := range strings.FieldsSeq(p.row.options) {
			p.addOption(spec)
		}
		for spec := range strings.FieldsSeq(p.row.operands) {
			if name, ok := strings.CutPrefix(spec, "@"); ok {
				p.traits |= 1 << mustFind(traitNames[:], name)
				continue
			}
			r := role(strings.TrimRight(spec, "*."))
			p.roles = append(p.roles, roles[mustFind(roles[:], r)])
			p.repeats, p.dot = len(r) < len(spec), strings.HasSuffix(spec, ".")
			p.files = p.files || r.isPath()
		}
		if p.parent != nil {
			p.traits |= p.parent.ready().traits & (inherits | repo | longDash)
		}
	})
	return p
}

func (p *program) addOption(spec string) {
	spec, marks, _ := strings.Cut(spec, ":")
	spec, means, _ := strings.Cut(spec, "~")
	spellings, value, valued := strings.Cut(spec, "=")
	o := option{role: text}
	switch {
	case !valued:
	case strings.HasPrefix(value, "?"):
		o.arity, value = optionalValue, value[1:]
	case strings.HasPrefix(value, "="):
		o.arity, value = twoValues, value[1:]
	default:
		o.arity = oneValue
	}
	if value != "" {
		o.role = roles[mustFind(roles[:], role(value))]
	}
	if means != "" {
		o.means = strings.Split(means, "~")
	}
	for mark := range strings.SplitSeq(marks, ":") {
		name, lowering := strings.CutPrefix(mark, "only-")
		switch class := slices.Index(classNames[:], name); {
		case mark == "":
		case lowering:
			o.marks, o.class = o.marks|lowers, effect.Class(mustFind(classNames[:], name))
		case class >= 0:
			o.marks, o.class = o.marks|raises, effect.Class(class)
		default:
			o.marks |= 1 << mustFind(traitNames[:], mark)
		}
	}
	if o.marks&(raises|lowers) == 0 && p.row.class > edits && (o.role == write || o.role == makes || o.role == code && p.row.special == nil) {
		o.marks, o.class = o.marks|raises, changes
	}
	p.touchy = p.touchy || o.marks&raises != 0 && o.class <= edits
	if letters, ok := strings.CutPrefix(spellings, "["); ok {
		for _, letter := range strings.TrimSuffix(letters, "]") {
			single := o
			single.name = "-" + string(letter)
			p.options[single.name] = &single
		}
		return
	}
	o.name, _, _ = strings.Cut(spellings, "|")
	for spelling := range strings.SplitSeq(spellings, "|") {
		p.options[spelling] = &o
	}
}

func mustFind[S ~string](words []S, word S) int {
	i := slices.Index(words, word)
	if i < 0 {
		panic(fmt.Sprintf("shell: a row uses the unknown word %q", word))
	}
	return i
}

func (r role) isPath() bool {
	return r == list || r == read || r == search || r == write || r == edit || r == remove
}

// option returns the option with this exact spelling, or nil.
func (p *program) option(spelling string) *option {
	for ; p != nil; p = p.parent {
		if o := p.options[spelling]; o != nil || p.traits&inherits == 0 {
			return o
		}
	}
	return nil
}

// abbreviated returns the one long option that begins with spelling, or nil.
func (p *program) abbreviated(spelling string) (found *option) {
	shortest := ""
	for name, o := range p.options {
		switch {
		case !strings.HasPrefix(name, spelling):
		case found == nil || strings.HasPrefix(shortest, name):
			found, shortest = o, name
		}
	}
	for name, o := range p.options {
		if strings.HasPrefix(name, spelling) && o != found && !strings.HasPrefix(name, shortest) {
			return nil
		}
	}
	return found
}

// role returns the role of the operand at an index, or "" if there should be none.
func (p *program) role(i int) role {
	switch {
	case i < len(p.roles):
		return p.roles[i]
	case p.repeats:
		return p.roles[len(p.roles)-1]
	}
	return ""
}
