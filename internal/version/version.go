// Package version says which build this is.
package version

import "runtime/debug"

// release is set by the release build.
var release string

// String returns the release, or else what the Go tool knows of the module.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
