package shell

import "strings"

// A PatchedFile is a file that Codex's apply_patch creates, changes or removes.
type PatchedFile struct {
	Path          string
	Adds, Removes bool
}

// PatchedFiles returns the files that a patch in apply_patch's format names.
func PatchedFiles(patch string) (files []PatchedFile) {
	for line := range strings.Lines(patch) {
		action, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch name = strings.TrimSpace(name); action {
		case "*** Add File", "*** Move to":
			files = append(files, PatchedFile{Path: name, Adds: true})
		case "*** Update File":
			files = append(files, PatchedFile{Path: name})
		case "*** Delete File":
			files = append(files, PatchedFile{Path: name, Removes: true})
		}
	}
	return files
}

func (c *call) applyPatch() {
	for _, file := range PatchedFiles(strings.Join(append([]string{c.stdin.text}, c.operands...), "\n")) {
		if file.Removes {
			c.use(remove, file.Path)
		} else {
			c.use(write, file.Path)
		}
	}
}
