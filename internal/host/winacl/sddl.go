package winacl

import (
	"fmt"
	"strings"
)

// SDDL spells the descriptor in Windows' Security Descriptor Definition Language.
func (d Descriptor) SDDL() string {
	var text strings.Builder
	if d.Owner.SID != "" {
		text.WriteString("O:" + d.Owner.SID)
	}
	text.WriteString("D:")
	if !d.Inherits {
		text.WriteString("P")
	}
	for _, entry := range d.Entries {
		kind, flags := "A", ""
		if entry.Deny {
			kind = "D"
		}
		for bit, flag := range []string{"OI", "CI", "NP", "IO"} {
			if entry.Reach&(1<<bit) != 0 {
				flags += flag
			}
		}
		fmt.Fprintf(&text, "(%s;%s;%#x;;;%s)", kind, flags, entry.Mask, entry.SID)
	}
	return text.String()
}
