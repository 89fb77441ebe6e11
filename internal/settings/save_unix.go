//go:build !windows

package settings

import (
	"io/fs"
	"os"
	"path"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// lockFor locks the folder, as the file is replaced and a lock file would be left lying about.
func lockFor(name string) *flock.Flock { return flock.New(path.Dir(name), flock.SetFlag(os.O_RDONLY)) }

func replace(name string, data []byte, perm fs.FileMode) error {
	return renameio.WriteFile(name, data, perm, renameio.WithTempDir(path.Dir(name)))
}
