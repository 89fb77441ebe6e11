package shell

import (
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

const grepOptions = "-e|--regexp=:first -f|--file=read:first -E|--extended-regexp -F|--fixed-strings -G|--basic-regexp -P|--perl-regexp " +
	"-i|-y|--ignore-case --no-ignore-case -v|--invert-match -w|--word-regexp -x|--line-regexp -c|--count -l|--files-with-matches -L|--files-without-match " +
	"-m|--max-count= -o|--only-matching -q|--quiet|--silent -s|--no-messages -b|--byte-offset -H|--with-filename -h|--no-filename " +
	"-n|--line-number -z|--null-data -Z|--null -A|--after-context= -B|--before-context= -C|--context= -a|--text [ITUV] --color|--colour=? "

var searchRows = []row{
	{"grep,egrep,fgrep,ggrep,zgrep,rgrep", harmless, grepOptions + "-r|--recursive:tree -R|--dereference-recursive:tree:follow -d|--directories= -D|--devices= " +
		"--include= --exclude= --exclude-dir= --exclude-from=read --binary-files= --label= --line-buffered --group-separator= --no-group-separator",
		"text read* @numeric @subset", (*call).grep},
	{"rg", harmless, "-e|--regexp=:first -f|--file=read:first --files:first --type-list:first -g|--glob= --iglob= -t|--type= -T|--type-not= --type-add= " +
		"-.|--hidden -u|--unrestricted --no-ignore --no-ignore-vcs --no-ignore-dot --no-ignore-parent --no-ignore-global --no-ignore-exclude --no-require-git " +
		"--ignore-file=read -L|--follow:follow -d|--max-depth|--maxdepth= --max-filesize= --one-file-system --glob-case-insensitive " +
		"-i|--ignore-case -S|--smart-case -s|--case-sensitive -F|--fixed-strings -w|--word-regexp -x|--line-regexp -v|--invert-match -P|--pcre2 --engine= " +
		"-U|--multiline --multiline-dotall -a|--text --binary --crlf -E|--encoding= -m|--max-count= -M|--max-columns= --max-columns-preview " +
		"-A|--after-context= -B|--before-context= -C|--context= --context-separator= --no-context-separator --passthru -r|--replace= -o|--only-matching " +
		"-l|--files-with-matches --files-without-match -c|--count --count-matches --include-zero -q|--quiet -n|--line-number -N|--no-line-number --column " +
		"-H|--with-filename -I|--no-filename --heading --no-heading -p|--pretty --color= --colors= --vimgrep --json --stats --trim -0|--null --null-data " +
		"-b|--byte-offset --sort= --sortr= --sort-files -j|--threads= --no-messages --no-config --line-buffered [hV] " +
		"--pre=code:changes --pre-glob= --hostname-bin=code:changes -z|--search-zip:changes", "text read* @subset", (*call).ripgrep},
	{"ag,ack", harmless, "[ilLnQsSvwcoaHu] -A= -B= -C= -G= -m= --hidden --nocolor --nogroup --depth= --ignore= --ignore-dir= -f:follow", "text read*", (*call).silverSearch},
	{"find,gfind,bfs", harmless, "", "text* @raw", (*call).find},
	{"fd,fdfind", harmless, "-H|--hidden -I|--no-ignore -u|--unrestricted --no-ignore-vcs -L|--follow:follow -s|--case-sensitive -i|--ignore-case -g|--glob " +
		"-F|--fixed-strings -a|--absolute-path -p|--full-path -0|--print0 -d|--max-depth= --min-depth= -t|--type= -e|--extension= -E|--exclude= -S|--size= " +
		"--changed-within= --changed-before= -c|--color= -j|--threads= --max-results= [1q] --prune --strip-cwd-prefix --search-path=list " +
		"-x|--exec:ends -X|--exec-batch:ends", "text list*.", (*call).fd},
}

// roots returns the folders and files that a search covers. Without any, it
// covers the current folder if here is set, and otherwise its input.
func (c *call) roots(here bool) []string {
	roots := c.operands[min(c.patterns(), len(c.operands)):]
	if len(roots) == 0 && here {
		return []string{"."}
	}
	return roots
}

func (c *call) grep() {
	if dirs, _ := c.value("-d"); strings.HasPrefix(dirs, "rec") || c.cmd.Name == "rgrep" {
		c.marks |= tree
	}
	if c.marks&tree == 0 {
		c.useOperands()
		if c.has("-l", "-L") {
			c.printSome(c.roots(false))
		}
		return
	}
	below := func(string) effect.Tree {
		t := c.wholeTree()
		t.Filter = c.grepFilter
		t.Without = func(name string, dir bool) string {
			if dir {
				return "--exclude-dir=" + Quote(paths.Escape(name))
			}
			return "--exclude=" + Quote(paths.Escape(name))
		}
		return *t
	}
	roots := slices.DeleteFunc(slices.Clone(c.roots(true)), func(root string) bool {
		if len(c.given) < 2 || !effect.Known(root) || strings.Contains(root, "/") || root == "." {
			return false
		}
		var typ fs.FileMode
		if paths.IsDir(locate(c.dir, root)) {
			typ = fs.ModeDir
		}
		reach, enter := c.grepFilter(root, typ) // its filters apply to what is named, too
		return !reach && !enter
	})
	c.searchRoots(effect.Read, roots, below, c.has("-l", "-L"))
}

// searchRoots records a search. One that prints names prints some of those that it reaches.
func (c *call) searchRoots(kind effect.Kind, roots []string, below func(root string) effect.Tree, printsNames bool) {
	for _, root := range roots {
		t := below(root)
		if kind == effect.List && t.Links == effect.KeepLinks {
			c.pathTree(kind, root, nil)
		} else {
			c.pathTree(kind, root, &t)
		}
	}
	if printsNames && len(roots) > 0 {
		c.printFound(roots, below, true, kind == effect.Read)
	} else if len(roots) > 0 {
		c.prints(effect.GapWords)
	}
}

// grepFilter follows GNU grep: the last pattern that matches decides, and if
// none does, a file is left out only when the first pattern is an --include.
func (c *call) grepFilter(rel string, typ fs.FileMode) (reach, enter bool) {
	name := path.Base(rel)
	reach, seen := true, false
	for _, g := range c.given {
		switch includes := g.name == "--include"; {
		case typ.IsDir():
			if g.name == "--exclude-dir" && rel != "." && paths.MatchName(strings.TrimSuffix(g.value, "/"), name) {
				return false, false
			}
		case includes || g.name == "--exclude":
			if !seen {
				reach, seen = !includes, true
			}
			if includes && !effect.Known(g.value) || paths.MatchName(g.value, name) {
				reach = includes
			}
		}
	}
	return reach && typ.IsRegular(), typ.IsDir()
}

// A sieve is the way in which ripgrep and its kin choose files.
type sieve struct {
	hidden   bool
	ignores  paths.Ignores
	maxDepth int
	// globs outrank all else. If any is not negated, a file must match one.
	globs           []paths.IgnoreRule
	needsGlob       bool
	types, notTypes []string
}

func (c *call) newSieve(hidden, ignoring bool, ignoreFiles ...string) *sieve {
	s := &sieve{hidden: hidden, maxDepth: math.MaxInt}
	if ignoring && !c.unsure && !c.has("--no-ignore-dot", "--no-ignore-parent", "--no-ignore-exclude", "--ignore-file") {
		s.ignores = paths.Ignores{Git: !c.has("--no-ignore-vcs"), Names: ignoreFiles}
	}
	if depth, ok := c.value("-d"); ok && isDigits(depth) {
		s.maxDepth, _ = strconv.Atoi(depth)
	}
	return s
}

func (s *sieve) addGlob(dir, glob string) {
	if !effect.Known(glob) {
		if strings.HasPrefix(glob, "!") {
			return
		}
		glob = "*"
	}
	globs, ok := paths.ExpandBraces(glob)
	if !ok {
		globs = []string{"*"}
	}
	for _, glob := range globs {
		if rule, ok := paths.ParseIgnore(dir, glob); ok {
			s.globs, s.needsGlob = append(s.globs, rule), s.needsGlob || !rule.Negated
		}
	}
}

func (s *sieve) filter(root string) func(string, fs.FileMode) (bool, bool) {
	return func(rel string, typ fs.FileMode) (reach, enter bool) {
		if rel == "." {
			return false, s.maxDepth > 0
		}
		passes := s.passes(paths.Join(root, rel), typ.IsDir())
		return passes && typ.IsRegular(), passes && strings.Count(rel, "/")+1 < s.maxDepth
	}
}

func (s *sieve) passes(p string, isDir bool) bool {
	if rule := paths.LastMatch(s.globs, p, isDir); rule != nil {
		return !rule.Negated
	}
	rule, name := s.ignores.Match(p, isDir), path.Base(p)
	if s.needsGlob && !isDir || rule != nil && !rule.Negated {
		return false
	}
	if !isDir && paths.MatchAny(s.notTypes, name) {
		return false
	}
	if !isDir && s.types != nil {
		return paths.MatchAny(s.types, name)
	}
	return s.hidden || rule != nil || name[0] != '.'
}

func (c *call) ripgrep() {
	for _, program := range slices.Concat(c.values("--pre"), c.values("--hostname-bin")) {
		c.act([]string{program, effect.GapNumber})
	}
	unrestricted := len(c.values("-u"))
	// An unknown word may be an option that widens the search.
	s := c.newSieve(c.has("-.") || unrestricted > 1 || c.unsure, unrestricted == 0 && !c.has("--no-ignore"), ".ignore", ".rgignore")
	for _, g := range c.given {
		switch folded := g.name == "--iglob" || c.has("--glob-case-insensitive"); {
		case g.name != "-g" && g.name != "--iglob":
		case folded:
			s.addGlob(c.dir, anyCase(g.value))
		default:
			s.addGlob(c.dir, g.value)
		}
	}
	for _, kind := range c.values("-t") {
		patterns := paths.TypePatterns(kind)
		if patterns == nil || c.has("--type-add") {
			patterns = []string{"*"}
		}
		s.types = append(s.types, patterns...)
	}
	for _, kind := range c.values("-T") {
		s.notTypes = append(s.notTypes, paths.TypePatterns(kind)...)
	}
	kind, lists := effect.Read, c.has("--files")
	if lists {
		kind = effect.List
	}
	here := lists || c.stdin.kind == noInput && !c.has("--type-list")
	c.searchRoots(kind, c.roots(here), func(root string) effect.Tree {
		t := c.wholeTree()
		t.Filter = s.filter(path.Clean(locate(c.dir, root)))
		t.Without = func(name string, _ bool) string { return "-g " + Quote("!"+paths.Escape(name)) }
		return *t
	}, lists || c.has("-l"))
}

// anyCase returns a glob that matches at least what this one does in any case.
func anyCase(glob string) string {
	if strings.Contains(glob, "[") {
		return effect.GapWord + glob
	}
	var b strings.Builder
	for _, r := range glob {
		if s := string(r); isLetters(s) {
			b.WriteString("[" + strings.ToLower(s) + strings.ToUpper(s) + "]")
		} else {
			b.WriteString(s)
		}
	}
	return b.String()
}

func (c *call) silverSearch() {
	all := c.cmd.Name == "ack" || c.has("-u") || c.unsure
	s := c.newSieve(all || c.has("--hidden"), !all && !c.has("-a"), ".ignore")
	c.searchRoots(effect.Read, c.roots(c.stdin.kind == noInput), func(root string) effect.Tree {
		t := c.wholeTree()
		t.Filter = s.filter(path.Clean(locate(c.dir, root)))
		return *t
	}, c.has("-l"))
}

func (c *call) fd() {
	var command []string
	if i := slices.IndexFunc(c.given, func(g given) bool { return g.marks&ends != 0 }); i >= 0 {
		c.operands, command = c.operands[:c.given[i].before], c.operands[c.given[i].before:]
		c.cmd.Stem = 0
	}
	c.useOperands()
	if command == nil && c.out == nil {
		return
	}
	end := slices.Index(command, ";")
	open := c.has("-u") || c.unsure || end >= 0 // options may follow the command
	s := c.newSieve(open || c.has("-H"), !open && !c.has("-I"), ".ignore", ".fdignore")
	for _, glob := range c.values("-E") {
		s.addGlob(c.dir, "!"+glob)
	}
	named, vague := c.fdNames()
	found := c.foundIn(slices.Concat(c.roots(true), c.values("--search-path")), func(root string) effect.Tree {
		root = path.Clean(locate(c.dir, root))
		t := c.wholeTree()
		t.Filter = func(rel string, typ fs.FileMode) (reach, enter bool) {
			passes := rel != "." && s.passes(paths.Join(root, rel), typ.IsDir())
			return passes && named(path.Base(rel), typ), rel == "." || passes && strings.Count(rel, "/")+1 < s.maxDepth
		}
		return *t
	}, len(c.operands) > 0 && len(c.operands[0]) > 1 || c.has("-e"), vague)
	if len(command) == 0 {
		c.prints(found)
		return
	}
	if end >= 0 {
		command, c.cmd.Class = command[:end], changes
	}
	words := substituted(command, "{}", found)
	for _, part := range []string{"{/}", "{//}", "{.}", "{/.}"} {
		words = substituted(words, part, effect.GapWord)
	}
	if slices.Equal(words, command) {
		words = append(words, found)
	}
	c.act(words)
}

// fdNames returns the test that fd puts to a name, and whether fd also uses others.
func (c *call) fdNames() (test func(name string, typ fs.FileMode) bool, vague bool) {
	matches := func(string) bool { return true }
	vague = c.has("-S", "--changed-within", "--changed-before", "--min-depth", "--max-results", "-1")
	if len(c.operands) > 0 {
		pattern := c.operands[0]
		re, err := regexp.Compile("(?i)" + pattern)
		switch {
		case !effect.Known(pattern) || c.has("-p", "-F") || strings.Contains(pattern, "{") || err != nil && !c.has("-g"):
			vague = true
		case c.has("-g"):
			matches = func(name string) bool { return paths.MatchName(strings.ToLower(pattern), strings.ToLower(name)) }
		default:
			matches = re.MatchString
		}
	}
	extensions, kinds := c.values("-e"), c.values("-t")
	return func(name string, typ fs.FileMode) bool {
		return matches(name) && (extensions == nil || slices.ContainsFunc(extensions, func(ext string) bool {
			return !effect.Known(ext) || strings.HasSuffix(strings.ToLower(name), strings.ToLower(ext))
		})) && (kinds == nil || slices.ContainsFunc(kinds, func(kind string) bool {
			return !listed("f file d dir directory", kind) || typeTest(kind[:1])(&visit{typ: typ}) != no
		}))
	}, vague
}

func topLevel(rel string, typ fs.FileMode) (reach, enter bool) { return !typ.IsDir(), rel == "." }
