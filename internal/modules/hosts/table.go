package hosts

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
)

// entry is one line of the hosts file. Its address is empty if the line is blank or a comment.
type entry struct {
	address, comment string
	names            []string
}

func parse(line string) entry {
	line, comment, _ := strings.Cut(line, "#")
	words := strings.Fields(line)
	if len(words) == 0 {
		return entry{}
	}
	return entry{address: words[0], names: words[1:], comment: strings.TrimSpace(comment)}
}

func (e entry) String() string {
	line := e.address + "\t\t" + strings.Join(e.names, " ")
	if e.comment != "" {
		line += "\t\t# " + e.comment
	}
	return line
}

// check refuses what the resolver would not read back as it was meant.
func (e entry) check() error {
	if _, err := netip.ParseAddr(e.address); err != nil || strings.ContainsAny(e.address, " \t\r\n#") {
		return fmt.Errorf("%q is not an IP address", e.address)
	}
	for _, name := range e.names {
		if strings.Contains(name, "#") {
			return fmt.Errorf("%q is not a host name", name)
		}
	}
	return linefile.OneLine(e.comment)
}

type table struct{ *linefile.File }

func read(ctx context.Context, env *call.Env) (table, error) {
	path, err := env.Option(ctx, "hosts.file", systemFile())
	if err != nil {
		return table{&linefile.File{}}, err
	}
	file, err := linefile.Read(path)
	return table{file}, err
}

// at merges the lines of an address.
func (t table) at(address string) entry {
	merged := entry{address: address}
	for _, line := range t.Lines {
		if !strings.Contains(line, address) {
			continue
		}
		if found := parse(line); found.address == address {
			merged.absorb(found)
		}
	}
	return merged
}

func (e *entry) absorb(other entry) {
	e.names = append(e.names, other.names...)
	if other.comment != "" {
		e.comment = other.comment
	}
}

func (t table) addressesOf(name string) []string {
	var addresses []string
	for _, line := range t.Lines {
		if found := parse(line); slices.Contains(found.names, name) && !slices.Contains(addresses, found.address) {
			addresses = append(addresses, found.address)
		}
	}
	return addresses
}

// put makes an entry the only line of its address. With no names, the address goes.
func (t table) put(wanted entry) {
	same := func(line string) bool { return parse(line).address == wanted.address }
	if len(wanted.names) > 0 {
		t.Set(same, wanted.String())
	} else if wanted.address != "" {
		t.Lines = slices.DeleteFunc(t.Lines, same)
	}
}

// remove reports whether the address had any of the names.
func (t table) remove(address string, names []string) bool {
	found := t.at(address)
	had := len(found.names)
	found.names = slices.DeleteFunc(found.names, func(name string) bool { return slices.Contains(names, name) })
	if len(found.names) == had {
		return false
	}
	t.put(found)
	return true
}

func (t table) save(context.Context) error { return t.Save() }

func systemFile() string {
	if runtime.GOOS == "windows" {
		return os.Getenv("SystemRoot") + `\System32\drivers\etc\hosts`
	}
	return "/etc/hosts"
}
