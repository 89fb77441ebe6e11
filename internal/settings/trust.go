package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"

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
	keys := slices.Compact([]string{p.TrustKey(), paths.Real(p.Dir), p.Dir})
	if p.checkout() == "" {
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
	for i, name := range []string{p.TrustFile(), p.Record} {
		data, err := paths.ReadFile(name, maxRecord)
		trusted := false
		if err == nil {
			trusted, err = []func([]byte, []string) (bool, error){inOwnRecord, inReferenceRecord}[i](data, keys)
		}
		if trusted {
			return name, warnings
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, effect.Position{File: name}.Problemf("this record of trusted folders cannot be read: %v", err))
		}
	}
	return "", warnings
}

func inOwnRecord(data []byte, keys []string) (bool, error) {
	d, err := parseDocument("", data)
	if err != nil {
		return false, errors.New("it is not JSON")
	}
	if version := scalar(member(&d.root, "version")); version != trustVersion {
		return false, fmt.Errorf("its version is %q, and this callgate reads %s", version, trustVersion)
	}
	var folders []hujson.Value
	if list := member(&d.root, "folders"); list != nil {
		folders, _ = elements(list)
	}
	return slices.ContainsFunc(folders, func(folder hujson.Value) bool { return slices.Contains(keys, scalar(&folder)) }), nil
}

// inReferenceRecord parses only the entries for the keys, as the file may hold
// megabytes of history. Text within a string cannot pass for an entry: its quotes are escaped.
func inReferenceRecord(data []byte, keys []string) (bool, error) {
	for _, key := range keys {
		// Some writers escape what is not ASCII.
		for _, spelling := range slices.Compact([]string{strconv.Quote(key), strconv.QuoteToASCII(key)}) {
			for rest, found := data, true; found; {
				_, rest, found = bytes.Cut(rest, []byte(spelling))
				value, isKey := bytes.CutPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":"))
				var entry map[string]any
				if isKey && json.NewDecoder(bytes.NewReader(value)).Decode(&entry) == nil && entry["hasTrustDialogAccepted"] == true {
					return true, nil
				}
			}
		}
	}
	return false, nil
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
		e.setDefault([]string{"version"}, trustVersion)
		if trusted {
			e.Add([]string{"folders"}, key)
		} else {
			e.Remove([]string{"folders"}, func(folder string) bool { return folder == key })
		}
	})
}
