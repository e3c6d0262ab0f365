package grains

import (
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

// WindowsEdition returns the grains that name a Windows, from the product name in its registry and its build number.
func WindowsEdition(product string, build int) *value.Dict {
	const firstOfWindows11 = 22000
	isServer := strings.Contains(product, "Server")
	if !isServer && build >= firstOfWindows11 {
		product = strings.Replace(product, "Windows 10", "Windows 11", 1) // Its registry still says 10.
	}
	words := strings.Fields(product)
	release := "2019" // The half-yearly servers have no year in their names.
	if i := slices.IndexFunc(words, func(word string) bool { return word[0] >= '0' && word[0] <= '9' }); i >= 0 {
		release = words[i]
	}
	var info value.Tuple
	for part := range strings.SplitSeq(release, ".") {
		number, _ := strconv.Atoi(part)
		info = append(info, number)
	}
	switch {
	case isServer && slices.Contains(words, "R2"):
		release += "ServerR2"
		info = append(info, 2)
	case isServer:
		release += "Server"
		info = append(info, "")
	}
	return value.DictOf("os", "Windows", "os_family", "Windows", "osfullname", "Microsoft "+strings.TrimPrefix(product, "Microsoft "),
		"osrelease", release, "osrelease_info", info, "osfinger", "Windows-"+release, "osmanufacturer", "Microsoft Corporation")
}
