package settings

import (
	"encoding/json"

	"github.com/callgate/callgate/effect"
)

// Auto is the "autoMode" of the settings. A nil list is one that no file sets.
type Auto struct {
	Environment, Allow []string
	SoftDeny           []string `json:"soft_deny"`
	HardDeny           []string `json:"hard_deny"`
	ClassifyAllShell   bool
}

// MergeAuto combines the "autoMode" of the files that may set it: a project could otherwise instruct its own judge.
func MergeAuto(files []*File) (all Auto, _ error) {
	for _, f := range files {
		for _, key := range f.Keys {
			if key.Name != "autoMode" || f.Source == effect.ProjectSettings || f.Source == effect.LocalSettings {
				continue
			}
			var one struct{ V Auto }
			data, err := ReadJSON(`{"v":`+string(key.Value)+"\n}", f.Name)
			if err != nil || json.Unmarshal(data, &one) != nil {
				return Auto{ClassifyAllShell: true}, key.Problemf("autoMode takes lists of strings, and classifyAllShell is true or false")
			}
			all = Auto{append(all.Environment, one.V.Environment...), append(all.Allow, one.V.Allow...),
				append(all.SoftDeny, one.V.SoftDeny...), append(all.HardDeny, one.V.HardDeny...), all.ClassifyAllShell || one.V.ClassifyAllShell}
		}
	}
	return all, nil
}
