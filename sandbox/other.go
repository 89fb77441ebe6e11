//go:build !linux

package sandbox

import (
	"fmt"
	"io/fs"
	"os"
)

type system struct{}

var errSystem = fmt.Errorf("%w: it needs Linux, so use a Linux virtual machine or WSL 2", ErrUnavailable)

func probe(*Plan) error { return errSystem }

func (b *Box) wrap() error {
	if b.plan.Places == nil {
		return nil
	}
	return errSystem
}

func (*Box) end() error { return nil }
func (*Box) release()   {}

// Signal sends a signal to the command.
func (b *Box) Signal(s os.Signal) error { return b.cmd.Process.Signal(s) }

func isVacant(string, fs.FileInfo) bool { return false }
func isOurs(string) bool                { return false }
func mayWrite(string) bool              { return true }
