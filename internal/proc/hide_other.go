//go:build !linux

package proc

// HideEnvironment does nothing on this system.
func HideEnvironment() {}
