package events

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxTag = 1024

// SyndicPrefix and a syndic's id start the tag of each event that it passes up.
const SyndicPrefix = "syndic/"

// CheckTag refuses a tag that is not a line of text.
func CheckTag(tag string) error {
	if tag == "" || len(tag) > maxTag || !utf8.ValidString(tag) || strings.ContainsFunc(tag, unicode.IsControl) {
		return fmt.Errorf("an event's tag must be 1 to %d bytes of printable text", maxTag)
	}
	return nil
}

// OldStartTag is the tag of every minion's start, by which older reactors know it.
const OldStartTag = "minion_start"

// CheckMinionTag refuses a tag that would pass for the master's, or for another minion's.
func CheckMinionTag(tag, minion string) error {
	if err := CheckTag(tag); err != nil {
		return err
	}
	parts := append(strings.Split(tag, "/"), "", "", "", "")
	var allowed bool
	switch area := parts[1]; {
	case parts[0] != "salt":
		allowed = tag != OldStartTag && tag != "syndic_start" && !strings.HasPrefix(tag, SyndicPrefix)
	case area == "state_result" && isDigits(parts[2]):
		allowed = parts[3] == minion
	case area == "state_result":
		allowed = parts[2] == minion // That of a minion of 0.1.0, which leaves the jid out.
	case area == "minion" || area == "beacon":
		// A glob's * also matches slashes, so salt/minion/ID/x/start would pass for a start.
		allowed = parts[2] == minion && (area != "minion" || !strings.HasSuffix(tag, "/start"))
	case area == "job":
		allowed = parts[3] == "prog" && parts[4] == minion && strings.Count(tag, "/") == 5 && isDigits(parts[2]) && isDigits(parts[5])
	default:
		allowed = !slices.Contains([]string{"auth", "cloud", "fileserver", "key", "netapi", "presence", "run", "syndic", "wheel"}, area)
	}
	if !allowed {
		return fmt.Errorf("the tag %q is kept for the master or for another minion", tag)
	}
	return nil
}

// JobOf returns the jid in the tag of a state's event, or "".
func JobOf(tag string) string {
	parts := append(strings.Split(tag, "/"), "", "")
	if parts[0] == "salt" && (parts[1] == "state_result" || parts[1] == "job") && isDigits(parts[2]) {
		return parts[2]
	}
	return ""
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}
