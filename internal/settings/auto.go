package settings

import (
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
			var one Auto
			if !key.Decode(&one) {
				return Auto{ClassifyAllShell: true}, key.Problemf("autoMode takes lists of strings, and classifyAllShell is true or false")
			}
			all = Auto{append(all.Environment, one.Environment...), append(all.Allow, one.Allow...),
				append(all.SoftDeny, one.SoftDeny...), append(all.HardDeny, one.HardDeny...), all.ClassifyAllShell || one.ClassifyAllShell}
		}
	}
	return all, nil
}
