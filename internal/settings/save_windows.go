package settings

import (
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

func lockFor(name string) *flock.Flock { return flock.New(name + ".lock") }

// replace can use a fixed temporary name, as the lock is held.
func replace(name string, data []byte, perm fs.FileMode) error {
	if err := os.WriteFile(name+".new", data, perm); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
