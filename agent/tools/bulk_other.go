//go:build !unix

package tools

import (
	"io"
	"io/fs"
	"os"
)

// A bulkReader lists a folder and opens its files, following no link.
type bulkReader struct{ *os.Root }

func newBulkReader(dir *os.Root, _ string) (bulkReader, error) {
	own, err := dir.OpenRoot(".")
	return bulkReader{own}, err
}

func (b bulkReader) list() ([]fs.DirEntry, error) { return fs.ReadDir(b.FS(), ".") }

// open returns a regular file and its size, or nil.
func (b bulkReader) open(name string) (io.ReadCloser, int64) {
	f, info, err := openIn(b.Root, name)
	if err != nil {
		return nil, 0
	}
	return f, info.Size()
}
