package paths

import (
	"os"
	"path"
	"slices"
	"strings"
)

// A Globber expands shell patterns against the disk.
type Globber struct {
	// Dots, Stars and Fold are bash's dotglob, globstar and nocaseglob.
	Dots, Stars, Fold bool
	// DotDot lets a last name such as ".*" match "." and "..", as in dash and in
	// bash before 5.2. The names before the last always may.
	DotDot bool
	// Added are the names, by folder, of files that will exist by then.
	Added map[string][]string
	// Locate, when set, returns where a folder's entries can be found now.
	Locate func(dir string) string

	entries int
}

// Glob returns the paths that pattern matches from dir, spelt as the shell
// would spell them. All calls on one Globber share maxEntries.
func (g *Globber) Glob(dir, pattern string) ([]string, error) {
	found := []string{""}
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		last := i == len(segments)-1
		var next []string
		for _, prefix := range found {
			next = g.step(next, dir, prefix, segment, last)
			if g.entries > maxEntries {
				return nil, errTooMany
			}
		}
		found = next
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// step appends what one segment matches after prefix, which is empty or ends in a slash.
func (g *Globber) step(found []string, dir, prefix, segment string, last bool) []string {
	g.entries++
	slash := "/"
	if last {
		slash = ""
	}
	folder := Join(dir, prefix)
	if !HasMeta(segment) {
		if last && !Exists(Join(g.locate(folder), segment)) && !slices.Contains(g.Added[path.Clean(folder)], segment) {
			return found
		}
		return append(found, prefix+segment+slash)
	}
	deep := g.Stars && segment == "**"
	if deep && !last {
		found = append(found, prefix)
	}
	children, _ := os.ReadDir(g.locate(folder))
	g.entries += len(children)
	for _, child := range children {
		switch name := child.Name(); {
		case !g.match(segment, name):
		case deep && child.IsDir() && g.entries <= maxEntries:
			if last {
				found = append(found, prefix+name)
			}
			found = g.step(found, dir, prefix+name+"/", segment, last)
		case last || !child.Type().IsRegular():
			found = append(found, prefix+name+slash)
		}
	}
	for _, name := range [...]string{".", ".."} {
		if (g.DotDot || !last) && segment[0] == '.' && MatchName(segment, name) {
			found = append(found, prefix+name+slash)
		}
	}
	for _, name := range g.Added[path.Clean(folder)] {
		if g.entries++; g.match(segment, name) {
			found = append(found, prefix+name+slash)
		}
	}
	return found
}

func (g *Globber) locate(dir string) string {
	if g.Locate == nil {
		return dir
	}
	return strings.TrimSuffix(g.Locate(dir), "/") + "/"
}

func (g *Globber) match(segment, name string) bool {
	if name[0] == '.' && !g.Dots && !strings.HasPrefix(strings.TrimPrefix(segment, `\`), ".") {
		return false
	}
	if g.Fold {
		segment, name = strings.ToLower(segment), strings.ToLower(name)
	}
	return MatchName(segment, name)
}
