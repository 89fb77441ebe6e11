package shell

import (
	"strings"

	"github.com/callgate/callgate/effect"
)

// A foundSet is the paths that a program such as find prints. It travels
// through pipes and variables as a gap of its own, so that no folder is walked
// unless a rule calls for it.
type foundSet struct {
	root string
	tree effect.Tree
	// named is set if the set is only its root.
	named bool
	// narrow is set if the entries are chosen by name or age, not all taken.
	narrow bool
	// perhaps is set if only some of the entries may be among the paths.
	perhaps bool
	// dir is the folder that relative paths were printed for.
	dir string
}

// The tags of these gaps are control characters that no shell splits at.
const firstFoundTag, lastFoundTag = 0x0e, 0x1e

func isFound(word string) bool {
	return len(word) == 2 && word[0] == 0 && word[1] >= firstFoundTag && word[1] <= lastFoundTag
}

func (a *analyzer) foundToken(sets []foundSet) string {
	if len(a.found) > lastFoundTag-firstFoundTag {
		return effect.GapWords
	}
	a.found = append(a.found, sets)
	return "\x00" + string(rune(firstFoundTag+len(a.found)-1))
}

func (a *analyzer) foundSets(word string) []foundSet {
	if !isFound(word) || int(word[1]-firstFoundTag) >= len(a.found) {
		return nil
	}
	return a.found[word[1]-firstFoundTag]
}

// printFound prints the paths that a tree reaches below each root.
func (c *call) printFound(roots []string, tree func(root string) effect.Tree, narrow, perhaps bool) {
	if c.out != nil {
		c.prints(c.foundIn(roots, tree, narrow, perhaps))
	}
}

func (c *call) foundIn(roots []string, tree func(root string) effect.Tree, narrow, perhaps bool) string {
	var sets []foundSet
	for _, root := range roots {
		if !effect.Known(root) || strings.HasPrefix(root, "-") {
			return effect.GapWords
		}
		set := foundSet{root: locate(c.dir, root), tree: tree(root), narrow: narrow, perhaps: perhaps}
		if !strings.HasPrefix(root, "/") {
			set.dir = c.dir
		}
		sets = append(sets, set)
	}
	return c.foundToken(sets)
}

// touchFound records an effect on each of the paths that were found.
func (a *analyzer) touchFound(e effect.Effect, dir string, sets []foundSet) {
	for _, set := range sets {
		each, tree := e, set.tree
		each.Target, each.Perhaps, each.Link = set.root, e.Perhaps || set.perhaps, false
		each.Sweep = e.Kind == effect.Remove && !set.narrow
		tree.Picked, tree.Deep = true, e.Tree != nil
		if e.Tree != nil {
			tree.Links = max(tree.Links, e.Tree.Links)
			if e.Tree.Filter != nil {
				each.Perhaps = true // the program has a filter of its own
			}
		}
		if !e.Link && (e.Kind != effect.List || e.Tree != nil) {
			tree.Links = max(tree.Links, effect.OpenLinks)
		}
		if each.Tree = &tree; set.named {
			each.Tree, each.Link, each.Sweep = e.Tree, e.Link, false
		}
		if set.dir != "" && set.dir != dir {
			each.Target, each.Tree = effect.GapWord, nil // relative to another folder
		}
		a.removes = a.removes || e.Kind == effect.Remove
		a.emit(each)
	}
}
