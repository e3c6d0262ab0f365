package winrepo

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"brine/internal/lang/value"
	"brine/internal/modules/reg/winreg"
)

// product is one entry of the registry's lists of installed programs.
type product struct {
	// id is the name of its key. For an MSI that is the product code.
	id, name, version string
	isMSI             bool
	// component and update are kinds that pkg.list_pkgs can leave out. It never lists one that is hidden.
	component, update, hidden bool
	written                   time.Time
}

func (p product) is(other product) bool {
	return p.id == other.id && p.name == other.name && p.version == other.version
}

const currentVersion = `Software\Microsoft\Windows\CurrentVersion`

// unlessBarred forgives a key that is missing, that is being deleted, or that is another user's and private.
func unlessBarred(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || winreg.IsDeleted(err) {
		return nil
	}
	return err
}

// registeredProducts reads the lists of the machine, in both views, and of each user who is logged in.
func registeredProducts() ([]product, error) {
	users, err := winreg.Key{Hive: "HKU"}.Subkeys()
	if err != nil {
		return nil, err
	}
	owners := []winreg.Key{{Hive: "HKLM"}, {Hive: "HKLM", View32: true}}
	for _, user := range users {
		owners = append(owners, winreg.Key{Hive: "HKU", Path: user})
	}
	var products []product
	for _, owner := range owners {
		list := owner.Child(currentVersion + `\Uninstall`)
		ids, err := list.Subkeys()
		if unlessBarred(err) != nil {
			return nil, err
		}
		for _, id := range ids {
			listing, err := list.Child(id).List()
			if unlessBarred(err) != nil {
				return nil, err
			}
			if found := readProduct(id, listing); found.name != "" {
				found.hidden = found.hidden || found.isMSI && !isKnownToInstaller(id)
				products = append(products, found)
			}
		}
	}
	return products, nil
}

func readProduct(id string, entry winreg.Listing) product {
	flag := func(name string) bool { return value.Truthy(entry.Data(name)) && entry.Data(name) != "0" }
	found := product{id: id, version: noVersion, written: entry.Written, component: flag("SystemComponent")}
	found.name, _ = entry.Data("DisplayName").(string)
	switch version := entry.Data("DisplayVersion"); version.(type) {
	case string, int:
		if version != "" {
			found.version = value.Str(version)
		}
	}
	found.isMSI = flag("WindowsInstaller") && isProductCode(id)
	found.hidden = entry.Data("ParentKeyName") != nil || entry.Data("UninstallString") == nil && !flag("NoRemove")
	number, isArticle := strings.CutPrefix(found.name, "KB")
	found.update = isArticle && len(number)-len(strings.TrimLeftFunc(number, isDigit)) >= 6 ||
		value.Contains([]value.Value{"Hotfix", "Security Update", "Update Rollup"}, entry.Data("ReleaseType"))
	return found
}

// isKnownToInstaller tells an MSI product, of the machine or of any user, from an entry that one left behind.
func isKnownToInstaller(code string) bool {
	data := winreg.Key{Hive: "HKLM", Path: currentVersion + `\Installer\UserData`}
	users, _ := data.Subkeys() // Without any, the machine's own list decides.
	lists := []winreg.Key{{Hive: "HKLM", Path: `Software\Classes\Installer`}}
	for _, user := range users {
		lists = append(lists, data.Child(user))
	}
	return slices.ContainsFunc(lists, func(list winreg.Key) bool {
		exists, _ := list.Child(`Products\` + packCode(code)).Exists()
		return exists
	})
}

// isProductCode reports whether a text is a GUID in braces.
func isProductCode(text string) bool {
	shape := strings.Map(func(char rune) rune {
		if strings.ContainsRune("123456789abcdefABCDEF", char) {
			return '0'
		}
		return char
	}, text)
	return shape == "{00000000-0000-0000-0000-000000000000}"
}

// packCode spells a product code as Windows Installer's keys do: three numbers and then eight bytes, each backwards.
func packCode(code string) string {
	digits := []byte(strings.NewReplacer("{", "", "}", "", "-", "").Replace(code))
	rest := digits
	for _, size := range []int{8, 4, 4, 2, 2, 2, 2, 2, 2, 2, 2} {
		slices.Reverse(rest[:size])
		rest = rest[size:]
	}
	return string(digits)
}
