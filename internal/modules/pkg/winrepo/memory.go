package winrepo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// record says what a version of a package registered itself as.
type record struct {
	Package string `json:"package"`
	Version string `json:"version"`

	ID                string `json:"id"`
	RegisteredName    string `json:"registered_name"`
	RegisteredVersion string `json:"registered_version"`
	// Digest is that of the installer, for a definition whose version is `latest`.
	Digest string `json:"sha256,omitempty"`
}

func (r record) isOf(installed product) bool {
	return installed.is(product{id: r.ID, name: r.RegisteredName, version: r.RegisteredVersion})
}

// mayHaveBecome reports whether a product could be the record's own, after it has updated itself.
func (r record) mayHaveBecome(installed product) bool {
	return r.ID == installed.id || r.RegisteredName == installed.name
}

const memoryFormat = 1

type memoryFile struct {
	Format   int      `json:"format"`
	Products []record `json:"products"`
}

func (r *Repo) memoryPath() string {
	return filepath.Join(r.env.Config.StateDir(), "winrepo", "products.json")
}

// recall fails on a file that it cannot read: to forget would be to install again, and to leave what should be removed.
func (r *Repo) recall() ([]record, error) {
	text, err := os.ReadFile(r.memoryPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var memory memoryFile
	if err == nil {
		err = json.Unmarshal(text, &memory)
	}
	if err == nil && memory.Format != memoryFormat {
		err = fmt.Errorf("it has format %d, and this Brine reads format %d", memory.Format, memoryFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the names of installed products in %s: %w", r.memoryPath(), err)
	}
	return memory.Products, nil
}

// remember drops those records of a package whose products are gone, and adds new ones in place of any for the same product.
func (r *Repo) remember(now survey, name string, added ...record) error {
	records := slices.DeleteFunc(slices.Clone(now.records), func(old record) bool {
		return old.Package == name && !slices.ContainsFunc(now.products, func(installed product) bool {
			return old.mayHaveBecome(installed) && !slices.ContainsFunc(added, func(fresh record) bool { return fresh.isOf(installed) })
		})
	})
	r.superseded = append(r.superseded, now.records...)
	text, err := json.MarshalIndent(memoryFile{memoryFormat, append(records, added...)}, "", "  ")
	if err == nil {
		err = writePrivate(r.memoryPath(), text)
	}
	if err != nil {
		return fmt.Errorf("cannot store what %s is registered as: %w", name, err)
	}
	return nil
}
