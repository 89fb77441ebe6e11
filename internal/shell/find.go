package shell

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// The tests of find that are not evaluated here, by their number of arguments.
const (
	findTests  = "-empty -executable -readable -writable -nouser -nogroup"
	findValued = "-amin -anewer -atime -cmin -cnewer -ctime -mmin -mtime -newer* -size -perm -user -uid -group -gid -links -inum " +
		"-samefile -regex -iregex -lname -ilname -fstype -used -xtype"
	findSettings = "-depth -d -xdev -mount -noleaf -daystart -nowarn -warn -ignore_readdir_race -true -quit"
)

// truth is what a test may come to: yes, no, or either.
type truth uint8

const (
	yes truth = 1 << iota
	no
	either = yes | no
)

// A visit is one entry put to a find expression.
type visit struct {
	path string
	typ  fs.FileMode
	// sure is cleared while only some ways through the expression lead here.
	sure bool
	// action is the one whose entries are wanted, and reached is whether this is one.
	action          int
	reached, pruned bool
}

type findExpr func(*visit) truth

// A finder reads the expression of one find command.
type finder struct {
	*call
	words              []string
	minDepth, maxDepth int
	follows            bool
	// narrow is set if a test chooses among entries, and vague if it cannot be evaluated.
	narrow, vague bool
	actions       [][]string
}

func (c *call) find() {
	f := &finder{call: c, words: c.operands, maxDepth: math.MaxInt}
	for len(f.words) > 0 && listed("-H -L -P -E -X -s -x -O*", f.words[0]) {
		f.follows = f.next() == "-L" || f.follows
	}
	var roots []string
	for len(f.words) > 0 && !strings.HasPrefix(f.words[0], "-") && f.words[0] != "(" && f.words[0] != "!" {
		roots = append(roots, f.next())
	}
	if roots == nil {
		roots = []string{"."}
	}
	if slices.ContainsFunc(roots, mayBeOption) || slices.ContainsFunc(f.words, mayBeSplit) {
		c.cmd.Class = changes // it may hide an action
	}
	expr := f.or()
	for len(f.words) > 0 { // a stray ")": find refuses, but its actions still count
		c.cmd.Class, f.words = changes, f.words[1:]
		f.or()
	}
	if f.actions == nil {
		expr = and(expr, f.action("-print"))
	}
	for _, root := range roots {
		var below *effect.Tree
		if f.follows {
			below = &effect.Tree{Links: effect.FollowLinks, Filter: f.filter(expr, root, -1)}
		}
		c.pathTree(effect.List, root, below)
	}
	for i, action := range f.actions {
		if c.out == nil && strings.HasPrefix(action[0], "-print") {
			continue
		}
		f.perform(action, c.foundIn(roots, func(root string) effect.Tree {
			tree := effect.Tree{Filter: f.filter(expr, root, i)}
			if f.follows {
				tree.Links = effect.FollowLinks
			}
			return tree
		}, f.narrow, f.vague))
	}
}

func (f *finder) perform(action []string, found string) {
	switch name := action[0]; {
	case name == "-print" || name == "-print0":
		if len(f.actions) == 1 {
			f.prints(found)
		}
	case name == "-delete" && f.narrow:
		f.act([]string{"rm", found})
	case name == "-delete":
		f.act([]string{"rm", "-rf", found})
	case len(action) > 1 && strings.HasSuffix(name, "dir"):
		// Other relative paths are taken from each entry's folder.
		words := substituted(action[1:], "{}", found)
		if slices.ContainsFunc(action[2:], func(word string) bool { return word != "{}" && !strings.HasPrefix(word, "-") }) {
			f.unknown("it runs in the folder of each file that is found", f.cmd.Text)
		}
		f.act(words)
	case len(action) > 1:
		f.act(substituted(action[1:], "{}", found))
	}
}

// act follows a command that find or fd runs.
func (c *call) act(words []string) {
	c.apart(func() {
		c.branches++
		c.payload(words)
	})
}

func (f *finder) filter(expr findExpr, root string, action int) func(string, fs.FileMode) (bool, bool) {
	return func(rel string, typ fs.FileMode) (reach, enter bool) {
		v, depth := visit{path: root, typ: typ, sure: true, action: action}, 0
		if rel != "." {
			v.path, depth = paths.Join(root, rel), strings.Count(rel, "/")+1
		}
		if depth >= f.minDepth {
			expr(&v)
		}
		return v.reached || action < 0, depth < f.maxDepth && !v.pruned
	}
}

func (f *finder) next() (word string) {
	if len(f.words) > 0 {
		word, f.words = f.words[0], f.words[1:]
	}
	return word
}

func (f *finder) or() findExpr {
	left := f.and()
	for len(f.words) > 0 && listed("-o -or ,", f.words[0]) && f.spend(50, 0) {
		if f.next() == "," {
			first, second := left, f.and()
			left = func(v *visit) truth { first(v); return second(v) }
		} else {
			left = not(and(not(left), not(f.and())))
		}
	}
	return left
}

func (f *finder) and() findExpr {
	left := constant(yes)
	for len(f.words) > 0 && !listed("-o -or , )", f.words[0]) {
		if !f.spend(50, 0) { // each term adds to the depth of the closures
			f.words = nil
			break
		}
		left = and(left, f.term())
	}
	return left
}

func constant(t truth) findExpr { return func(*visit) truth { return t } }

func not(x findExpr) findExpr {
	return func(v *visit) truth {
		t := x(v)
		return t>>1 | t&yes<<1
	}
}

func and(x, y findExpr) findExpr {
	return func(v *visit) truth {
		t, sure := x(v), v.sure
		if t == no {
			return no
		}
		v.sure = sure && t == yes
		t = t&no | y(v)
		v.sure = sure
		return t
	}
}

func (f *finder) term() findExpr {
	switch word := f.next(); {
	case word == "!" || word == "-not":
		if f.spend(50, 0) {
			return not(f.term())
		}
	case word == "(":
		inner := f.or()
		f.next()
		return inner
	case word == "-a" || word == "-and" || listed(findSettings, word):
	case word == "-false":
		return constant(no)
	case word == "-follow":
		f.follows = true
	case word == "-regextype":
		f.next()
	case word == "-maxdepth" || word == "-mindepth":
		if n, err := strconv.Atoi(f.next()); err == nil && word == "-maxdepth" {
			f.maxDepth = n
		} else if err == nil {
			f.minDepth = n
		}
	case word == "-prune":
		return func(v *visit) truth {
			v.pruned = v.pruned || v.sure && !slices.Contains(f.operands, "-depth") && !slices.Contains(f.operands, "-delete")
			return yes
		}
	case word == "-type":
		return typeTest(f.next())
	case listed("-name -iname -path -ipath -wholename -iwholename", word):
		return f.nameTest(word, f.next())
	default:
		return f.otherTerm(word)
	}
	return constant(yes)
}

func (f *finder) otherTerm(word string) findExpr {
	switch {
	case listed("-print -print0 -ls -delete -printf -fprint -fprint0 -fls -fprintf -exec -execdir -ok -okdir", word):
		return f.action(word)
	case listed(findValued, word):
		f.next()
	case word == "-files0-from":
		f.use(read, f.next())
		f.unknown("it takes its folders from a file", f.cmd.Text)
	case !listed(findTests, word):
		f.cmd.Class = changes
		if !strings.HasPrefix(word, "-") && effect.Known(word) && paths.Exists(locate(f.dir, word)) {
			f.cmd.Class = f.prog.row.class // an unquoted pattern: find only complains
		}
	}
	f.narrow, f.vague = true, true
	return constant(either)
}

func (f *finder) action(name string) findExpr {
	action, result := []string{name}, yes
	switch {
	case name == "-delete":
		f.cmd.Class = changes
	case name == "-printf":
		f.next()
	case strings.HasPrefix(name, "-f"):
		f.cmd.Class = changes
		f.use(write, f.next())
		if name == "-fprintf" {
			f.next()
		}
	case strings.HasPrefix(name, "-exec") || strings.HasPrefix(name, "-ok"):
		for len(f.words) > 0 {
			word := f.next()
			if word == ";" || word == "+" && action[len(action)-1] == "{}" {
				break
			}
			action = append(action, word)
		}
		result, f.cmd.Stem = either, 0
	}
	index := len(f.actions)
	f.actions = append(f.actions, action)
	return func(v *visit) truth {
		v.reached = v.reached || v.action == index
		return result
	}
}

func typeTest(letters string) findExpr {
	return func(v *visit) truth {
		letter := "f"
		switch {
		case !effect.Known(letters):
			return either
		case v.typ.IsDir():
			letter = "d"
		case v.typ&fs.ModeSymlink != 0:
			letter = "l"
		case !v.typ.IsRegular():
			return either
		}
		return truthOf(strings.Contains(letters, letter))
	}
}

func (f *finder) nameTest(test, pattern string) findExpr {
	f.narrow = f.narrow || pattern != "*"
	if !effect.Known(pattern) {
		f.vague = true
		return constant(either)
	}
	fold, whole := strings.HasPrefix(test, "-i"), test != "-name" && test != "-iname"
	if fold {
		pattern = strings.ToLower(pattern)
	}
	// A "*" here matches slashes too.
	pattern = strings.ReplaceAll(pattern, "/", "\x01")
	return func(v *visit) truth {
		subject := path.Base(v.path)
		if whole {
			subject = strings.ReplaceAll(v.path, "/", "\x01")
		}
		if fold {
			subject = strings.ToLower(subject)
		}
		return truthOf(paths.MatchName(pattern, subject))
	}
}

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}
