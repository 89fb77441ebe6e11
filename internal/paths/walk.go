package paths

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// maxEntries bounds the directory entries that one decision looks at. A large
// node_modules folder has about a third as many.
const maxEntries = 500_000

// errTooMany is returned when a walk passes maxEntries.
var errTooMany = errors.New("more than 500,000 files would have to be looked at")

// An Entry is a file or folder that a walk has reached.
type Entry struct {
	// Rel is the path from the root of the walk, through any links.
	Rel string
	// Real is where it leads, or the link itself if the tree does not open links.
	Real string
	Dir  bool
}

// A Walker visits what a tree effect reaches.
type Walker struct {
	Resolver
	// Entries counts what has been looked at.
	Entries int

	tree    *effect.Tree
	entered map[string]bool
}

// Walk visits what tree reaches below the resolved folder root, until visit returns
// false. It keeps out of a folder for which prune reports true, unless links are
// opened, as those may lead anywhere. All walks of one Walker share maxEntries.
func (w *Walker) Walk(root string, tree *effect.Tree, prune, visit func(Entry) bool) error {
	w.tree, w.entered = tree, nil
	all := tree.Filter == nil
	if !all {
		reach, enter := tree.Filter(".", fs.ModeDir)
		if all = reach && tree.Deep; !all && !enter {
			return nil
		}
	}
	if err := w.folder(Entry{Real: root, Dir: true}, all, prune, visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (w *Walker) folder(dir Entry, all bool, prune, visit func(Entry) bool) error {
	if w.tree.Links == effect.FollowLinks {
		if w.entered[dir.Real] {
			return nil
		}
		if w.entered == nil {
			w.entered = map[string]bool{}
		}
		w.entered[dir.Real] = true
	} else if w.tree.Links == effect.KeepLinks && prune(dir) {
		return nil
	}
	children, _ := List(dir.Real) // what cannot be listed is not reached either
	if w.Entries += len(children); w.Entries > maxEntries {
		return errTooMany
	}
	slices.SortFunc(children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, child := range children {
		if err := w.entry(dir, child, all, prune, visit); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walker) entry(dir Entry, child fs.DirEntry, all bool, prune, visit func(Entry) bool) error {
	e := Entry{Rel: child.Name(), Real: Join(dir.Real, child.Name()), Dir: child.IsDir()}
	if dir.Rel != "" {
		e.Rel = dir.Rel + "/" + e.Rel
	}
	typ := child.Type()
	if typ&fs.ModeSymlink != 0 && w.tree.Links != effect.KeepLinks {
		target, err := w.Resolve(e.Real)
		if err != nil {
			return nil //nolint:nilerr // a link that loops leads to no file
		}
		e.Real, e.Dir = target, IsDir(target)
		if w.tree.Links == effect.FollowLinks {
			if typ = 0; e.Dir {
				typ = fs.ModeDir
			}
		}
	}
	reach, enter := true, true
	if !all {
		reach, enter = w.tree.Filter(e.Rel, typ)
	}
	if reach && !visit(e) {
		return fs.SkipAll
	}
	if all = all || reach && w.tree.Deep; typ.IsDir() && (enter || all) || e.Dir && reach && w.tree.Deep {
		return w.folder(e, all, prune, visit)
	}
	return nil
}

// SplitsBadly reports whether a path, if split at white space as xargs does, could become an option or another path.
func SplitsBadly(p string) bool {
	for i := 0; i+1 < len(p); i++ {
		if p[i] <= ' ' && (p[i+1] == '-' && i+2 < len(p) && p[i+2] != ' ' || p[i+1] == '/' || p[i+1] == '.' || p[i] == '\n') {
			return true
		}
	}
	return false
}
