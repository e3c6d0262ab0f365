//go:build !windows

package winrepo

import (
	"fmt"

	"brine/internal/call"
)

func (thisMachine) inspectMSI(string) (product, error) {
	return product{}, fmt.Errorf("reading an MSI %w", call.ErrWindowsOnly)
}
