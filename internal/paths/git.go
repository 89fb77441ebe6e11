package paths

import (
	"bytes"
	"encoding/binary"
	"path"
	"strings"
)

// GitRoot returns the nearest folder, from dir upwards, that has a .git entry, or "".
func GitRoot(dir string) string {
	root, _ := findRepo(dir, false)
	return root
}

// InBareRepo reports whether git, started in dir, may take a plain folder for
// its repository. Such a folder's config can be written without touching .git.
func InBareRepo(dir string) bool {
	_, bare := findRepo(dir, true)
	return bare
}

func findRepo(dir string, stopAtBare bool) (root string, bare bool) {
	for {
		// git passes over a .git folder that is not a repository.
		dotGit := Join(dir, ".git")
		if stopAtBare && Exists(dotGit+"/HEAD") {
			return dir, false
		}
		if stopAtBare && Exists(Join(dir, "HEAD")) && path.Base(dir) != ".git" {
			return "", true
		}
		if Exists(dotGit) && (!stopAtBare || !IsDir(dotGit)) {
			return dir, false
		}
		parent := path.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// gitDir returns the folder that holds the index of the checkout at root.
func gitDir(root string) string {
	dotGit := Join(root, ".git")
	if target, ok := strings.CutPrefix(string(readSmall(dotGit, 4096)), "gitdir: "); ok {
		return Real(Join(root, strings.TrimSpace(target)))
	}
	return dotGit
}

// MainCheckout returns the checkout that root is a linked worktree of, or root
// itself. The checkout must name root in turn: anyone can write a .git file.
func MainCheckout(root string) string {
	dir := gitDir(root)
	checkout, _, linked := strings.Cut(dir, "/.git/worktrees/")
	if !linked {
		return root
	}
	if back := strings.TrimSpace(string(readSmall(dir+"/gitdir", 4096))); back != "" && Real(Join(dir, back)) == Join(root, ".git") {
		return checkout
	}
	return root
}

// Tracked returns a test for whether git's index names a file or a folder.
// Where the index cannot be understood, everything counts as tracked.
func Tracked(dir string) func(p string) bool {
	root := GitRoot(dir)
	index := gitDir(root) + "/index"
	if root == "" || !Exists(index) {
		return func(string) bool { return false }
	}
	names, ok := indexNames(readSmall(index, 256<<20))
	return func(p string) bool {
		rel, _ := Below(root, p)
		return !ok || rel == "" || names[rel]
	}
}

// indexNames reads versions 2 and 3 of git's index format, with SHA-1 names.
func indexNames(data []byte) (map[string]bool, bool) {
	const header, fixed, extended, lengthBits = 12, 62, 0x4000, 0xfff
	if len(data) < header || string(data[:4]) != "DIRC" || data[7] > 3 {
		return nil, false
	}
	names := map[string]bool{}
	count := binary.BigEndian.Uint32(data[8:])
	for data = data[header:]; count > 0; count-- {
		if len(data) < fixed+2 {
			return nil, false
		}
		start, flags := fixed, binary.BigEndian.Uint16(data[fixed-2:])
		if flags&extended != 0 {
			start += 2
		}
		n := bytes.IndexByte(data[start:], 0)
		if n <= 0 || min(n, lengthBits) != int(flags&lengthBits) {
			return nil, false
		}
		for name := string(data[start : start+n]); name != "." && !names[name]; name = path.Dir(name) {
			names[name] = true
		}
		data = data[min((start+n+8)&^7, len(data)):]
	}
	return names, !bytes.HasPrefix(data, []byte("link")) // a split index keeps its entries elsewhere
}
