package settings

import (
	"encoding/json"

	"github.com/callgate/callgate/effect"
)

// Decode reads a key's value as [json.Unmarshal] does, comments and trailing commas aside, and reports whether that worked.
func (k Key) Decode(into any) bool {
	data, err := ReadJSON(`{"v":`+string(k.Value)+"\n}", k.File)
	return err == nil && json.Unmarshal(data, &struct{ V any }{into}) == nil
}

// WantsSandbox returns the file that turns the sandbox on, or "". The files run
// from the highest rank to the lowest. A project cannot turn it off.
func WantsSandbox(files []*File) string {
	for _, f := range files {
		for _, key := range f.Keys {
			var sandbox struct{ Enabled *bool }
			switch {
			case key.Name != "sandbox":
			case !key.Decode(&sandbox) || sandbox.Enabled != nil && *sandbox.Enabled:
				return f.Name
			case sandbox.Enabled != nil && f.Source != effect.ProjectSettings && f.Source != effect.LocalSettings:
				return ""
			}
		}
	}
	return ""
}
