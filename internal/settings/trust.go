package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// trustVersion is the version of the format of trust.json: {"version": 1, "folders": ["/path"]}.
const trustVersion = "1"

// maxRecord is for the reference's record, which also holds its history.
const maxRecord = 256 << 20

// TrustFile returns callgate's own record of trusted folders, or "".
func (p Places) TrustFile() string {
	if p.State == "" {
		return ""
	}
	return path.Join(p.State, "trust.json")
}

// TrustKey returns the folder under which trust in the working directory is recorded.
func (p Places) TrustKey() string {
	// A home folder kept in git does not make one project of all below it.
	if root := p.checkout(); root != "" && root != paths.Real(p.Home) {
		return root
	}
	return paths.Real(p.Dir)
}

// trustKeys returns the folders whose trust covers the working directory.
// A repository is never covered by a folder above it.
func (p Places) trustKeys() []string {
	keys := []string{p.TrustKey(), paths.Real(p.Dir), p.Dir}
	if paths.GitRoot(keys[0]) == "" {
		for dir := path.Dir(keys[0]); dir != path.Dir(dir) && !paths.Within(dir, paths.Real(p.Home)); dir = path.Dir(dir) {
			keys = append(keys, dir)
		}
	}
	return keys
}

// Trusted returns the record by which the working directory is trusted, or "".
// A record that cannot be read trusts nothing, and is reported.
func (p Places) Trusted() (record string, warnings []*effect.Problem) {
	keys := p.trustKeys()
	for _, name := range []string{p.TrustFile(), p.Record} {
		var contents struct {
			Version  json.Number
			Folders  []string
			Projects map[string]struct{ HasTrustDialogAccepted bool }
		}
		data, err := readFile(name, maxRecord)
		if err == nil {
			err = json.Unmarshal(data, &contents)
		}
		if own := name == p.TrustFile(); err == nil && own && contents.Version != trustVersion {
			err = fmt.Errorf("its version is %q, and this callgate reads %s", contents.Version, trustVersion)
		} else if !own {
			contents.Folders = nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, effect.Position{File: name}.Problemf("this record of trusted folders cannot be read: %v", err))
		}
		if err == nil && slices.ContainsFunc(keys, func(key string) bool {
			return contents.Projects[key].HasTrustDialogAccepted || slices.Contains(contents.Folders, key)
		}) {
			return name, warnings
		}
	}
	return "", warnings
}

// SetTrust records, or withdraws, trust in the working directory.
func (p Places) SetTrust(trusted bool) error {
	key := p.TrustKey()
	switch {
	case p.State == "":
		return errors.New("there is no home folder to keep the record in")
	case trusted && paths.Within(key, paths.Real(p.Home)):
		return fmt.Errorf("%s holds all your projects, so it is never recorded as trusted: use --trust for one run", key)
	}
	return Save(p.TrustFile(), 0o600, func(e *Editor) {
		e.SetDefault([]string{"version"}, trustVersion)
		if trusted {
			e.Add([]string{"folders"}, key)
		} else {
			e.Remove([]string{"folders"}, func(folder string) bool { return folder == key })
		}
	})
}
