package docker

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Each type here binds the spellings that Salt takes, and has the shape that the Engine's API gives it.

func texts(arg value.Value) (list bind.CommaList, err error) {
	err = list.Bind(arg)
	return list, err
}

// words is a command: a list, or a text that is split as a shell would.
type words []string

// Bind implements bind.Binder.
func (w *words) Bind(arg value.Value) (err error) {
	if text, ok := arg.(string); ok {
		*w, err = shellquote.Split(text)
		return err
	}
	return (*bind.CommaList)(w).Bind(arg)
}

// pairs is a dict, or a list of dicts and of texts such as KEY=VALUE.
type pairs map[string]string

func readPairs(arg value.Value, separator string) (read pairs) {
	items := value.OneOrMany(arg)
	if text, ok := arg.(string); ok {
		items = value.OneOrMany(value.ListOf(strings.Split(text, ",")))
	}
	for _, item := range items {
		if read == nil {
			read = pairs{}
		}
		dict, isDict := item.(*value.Dict)
		if !isDict {
			key, text, _ := strings.Cut(value.Str(item), separator)
			dict = value.DictOf(strings.TrimSpace(key), text)
		}
		for key, given := range dict.All() {
			read[value.Str(key)] = ""
			if given != nil {
				read[value.Str(key)] = value.Str(given)
			}
		}
	}
	return read
}

// Bind implements bind.Binder.
func (p *pairs) Bind(arg value.Value) error {
	*p = readPairs(arg, "=")
	return nil
}

func (p pairs) joined(separator string) (list []string) {
	for key, text := range p {
		list = append(list, key+separator+text)
	}
	slices.Sort(list)
	return list
}

// variables are pairs that the API takes as KEY=VALUE.
type variables []string

// Bind implements bind.Binder.
func (v *variables) Bind(arg value.Value) error {
	*v = readPairs(arg, "=").joined("=")
	return nil
}

// hosts are pairs that the API takes as NAME:ADDRESS.
type hosts []string

// Bind implements bind.Binder.
func (h *hosts) Bind(arg value.Value) error {
	*h = readPairs(arg, ":").joined(":")
	return nil
}

// mounts is a list of HOST:CONTAINER[:MODE], or a dict from host paths to dicts with `bind` and `mode` or `ro`.
type mounts []string

// Bind implements bind.Binder.
func (m *mounts) Bind(arg value.Value) error {
	dict, isDict := arg.(*value.Dict)
	if !isDict {
		return (*bind.CommaList)(m).Bind(arg)
	}
	for source, given := range dict.All() {
		options, _ := given.(*value.Dict)
		mount, err := bind.Into[struct {
			Target   string `salt:"bind,required"`
			Mode     string `salt:"mode" default:"rw"`
			ReadOnly bool   `salt:"ro"`
		}](options)
		if err != nil {
			return err
		}
		if mount.ReadOnly {
			mount.Mode = "ro"
		}
		*m = append(*m, value.Str(source)+":"+mount.Target+":"+mount.Mode)
	}
	return nil
}

// size is a number of bytes, or a text such as 512m.
type size int64

// Bind implements bind.Binder.
func (s *size) Bind(arg value.Value) error {
	text := strings.TrimSuffix(strings.ToLower(value.Str(cmp.Or[value.Value](arg, 0))), "b")
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		*s = size(number)
		return nil
	}
	number, err := humanize.ParseBytes(text + "ib")
	*s = size(number)
	if err != nil {
		return bind.Mismatch("a size such as 512m", arg)
	}
	return nil
}

type paths map[string]struct{}

// Bind implements bind.Binder.
func (p *paths) Bind(arg value.Value) error {
	list, err := texts(arg)
	*p = paths{}
	for _, each := range list {
		(*p)[each] = struct{}{}
	}
	return err
}

// portRange spells out PORT[-PORT].
func portRange(text string) (ports []string, err error) {
	from, to, _ := strings.Cut(text, "-")
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 16)
	if firstErr != nil || lastErr != nil || last < first {
		return nil, fmt.Errorf("has %q, which is not a port or a range of them", text)
	}
	for port := first; port <= last; port++ {
		ports = append(ports, strconv.FormatUint(port, 10))
	}
	return ports, nil
}

// containerPorts spells out PORT[-PORT][/PROTOCOL].
func containerPorts(text string) ([]string, error) {
	text, protocol, _ := strings.Cut(text, "/")
	ports, err := portRange(text)
	for i := range ports {
		ports[i] += "/" + cmp.Or(protocol, "tcp")
	}
	return ports, err
}

type exposed map[string]struct{}

// Bind implements bind.Binder.
func (e *exposed) Bind(arg value.Value) error {
	list, err := texts(arg)
	*e = exposed{}
	for _, each := range list {
		ports, err := containerPorts(each)
		if err != nil {
			return err
		}
		for _, port := range ports {
			(*e)[port] = struct{}{}
		}
	}
	return err
}

type hostPort struct {
	Address string `json:"HostIp"`
	Port    string `json:"HostPort"`
}

// published is a list of [[ADDRESS:][PORT]:]PORT[/PROTOCOL].
type published map[string][]hostPort

// Bind implements bind.Binder.
func (p *published) Bind(arg value.Value) error {
	list, err := texts(arg)
	*p = published{}
	for _, each := range list {
		colon := strings.LastIndex(each, ":")
		ports, err := containerPorts(each[colon+1:])
		outer := hostPort{Port: each[:max(colon, 0)]}
		if strings.Contains(outer.Port, ":") && err == nil {
			outer.Address, outer.Port, err = net.SplitHostPort(outer.Port)
		}
		outerPorts := slices.Repeat([]string{outer.Port}, len(ports))
		if outer.Port != "" && len(ports) > 1 {
			outerPorts, _ = portRange(outer.Port)
		}
		if err != nil || len(outerPorts) != len(ports) {
			return cmp.Or(err, fmt.Errorf("has %q, whose ranges differ in length", each))
		}
		for i, port := range ports {
			(*p)[port] = append((*p)[port], hostPort{outer.Address, outerPorts[i]})
		}
	}
	return err
}

// restartPolicy is NAME[:RETRIES].
type restartPolicy struct {
	Name              string
	MaximumRetryCount int
}

// Bind implements bind.Binder.
func (r *restartPolicy) Bind(arg value.Value) (err error) {
	if dict, ok := arg.(*value.Dict); ok {
		arg = value.Str(dict.At("Name")) + ":" + value.Str(cmp.Or[value.Value](dict.At("MaximumRetryCount"), 0))
	}
	if value.Truthy(arg) {
		name, retries, _ := strings.Cut(value.Str(arg), ":")
		r.Name = name
		r.MaximumRetryCount, err = strconv.Atoi(cmp.Or(retries, "0"))
	}
	return err
}

// limit is NAME=SOFT[:HARD].
type limit struct {
	Name       string
	Soft, Hard int64
}

type limits []limit

// Bind implements bind.Binder.
func (l *limits) Bind(arg value.Value) error {
	for _, entry := range readPairs(arg, "=").joined("=") {
		name, numbers, _ := strings.Cut(entry, "=")
		soft, hard, _ := strings.Cut(numbers, ":")
		each := limit{Name: name}
		if _, err := fmt.Sscan(soft+" "+cmp.Or(hard, soft), &each.Soft, &each.Hard); err != nil {
			return fmt.Errorf("has %q, which is not NAME=SOFT:HARD", entry)
		}
		*l = append(*l, each)
	}
	return nil
}

// device is HOST[:CONTAINER[:PERMISSIONS]].
type device struct{ PathOnHost, PathInContainer, CgroupPermissions string }

type devices []device

// Bind implements bind.Binder.
func (d *devices) Bind(arg value.Value) error {
	list, err := texts(arg)
	for _, each := range list {
		parts := append(strings.SplitN(each, ":", 3), "", "")
		*d = append(*d, device{parts[0], cmp.Or(parts[1], parts[0]), cmp.Or(parts[2], "rwm")})
	}
	return err
}
