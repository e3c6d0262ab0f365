package deploy

import (
	"errors"
	"slices"
	"strings"
)

// step is one operation of the project, as each host that reached it recorded it.
type step []*operation

type node struct {
	step    step
	next    map[*node]bool
	waiting int
}

// order merges the hosts' operations into one list that keeps every host's own order. Ties go to the earlier line.
func order(hosts []*host) ([]step, error) {
	nodes := map[string]*node{}
	var all []*node
	for _, host := range hosts {
		var previous *node
		for _, operation := range host.operations {
			current := nodes[operation.Key]
			if current == nil {
				current = &node{next: map[*node]bool{}}
				nodes[operation.Key], all = current, append(all, current)
			}
			current.step = append(current.step, operation)
			if previous != nil && !previous.next[current] {
				previous.next[current] = true
				current.waiting++
			}
			previous = current
		}
	}
	ready := slices.DeleteFunc(slices.Clone(all), func(each *node) bool { return each.waiting > 0 })
	steps := make([]step, 0, len(all))
	for len(ready) > 0 {
		slices.SortFunc(ready, func(a, b *node) int {
			if order := slices.Compare(a.step[0].Lines, b.step[0].Lines); order != 0 {
				return order
			}
			return strings.Compare(a.step[0].Key, b.step[0].Key)
		})
		first := ready[0]
		steps, ready = append(steps, first.step), ready[1:]
		for following := range first.next {
			if following.waiting--; following.waiting == 0 {
				ready = append(ready, following)
			}
		}
	}
	if stuck := slices.IndexFunc(all, func(each *node) bool { return each.waiting > 0 }); stuck >= 0 {
		return nil, errors.New(
			all[stuck].step[0].Place + ": the hosts reach this operation and others in different orders; in a loop, write `for x in host.loop(items)`",
		)
	}
	return steps, nil
}
