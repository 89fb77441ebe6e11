package review

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/callgate/callgate/internal/paths"
)

//go:embed starters
var starters embed.FS

// Init writes a starting policy of a kind (project, ci or container) and its tests
// into a project's .claude folder, and returns their names. If either is there already, it writes nothing.
func Init(kind, dir string) (names []string, _ error) {
	base := kind
	if kind == "project" {
		base = "settings"
	}
	var contents [][]byte
	for _, ext := range []string{".json", ".tests"} {
		data, err := starters.ReadFile("starters/" + kind + ext)
		if err != nil {
			return nil, fmt.Errorf("unknown kind %q: use project, ci or container", kind)
		}
		name := path.Join(dir, ".claude", base+ext)
		if paths.Exists(name) {
			return nil, fmt.Errorf("%s is there already, so nothing is written", name)
		}
		names, contents = append(names, name), append(contents, data)
	}
	if err := os.MkdirAll(path.Dir(names[0]), 0o777); err != nil {
		return nil, err
	}
	for i, name := range names {
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, err
		}
		if _, err = f.Write(contents[i]); errors.Join(err, f.Close()) != nil {
			return nil, fmt.Errorf("%s cannot be written", name)
		}
	}
	return names, nil
}
