package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/ui/output"
	"brine/internal/ui/report"
)

const (
	progressInterval = time.Second
	maxSlowShown     = 5
)

// progress keeps a few lines about a running job at the foot of a terminal.
type progress struct {
	terminal *os.File
	mutex    sync.Mutex
	tally    job.Tally
	lines    int
}

// showProgress draws until stop is called. A job that ends within the first interval draws nothing.
func (c *console) showProgress(ctx context.Context, client job.Client, started job.Started) (shown *progress, stop func()) {
	shown = &progress{terminal: c.terminal, tally: job.Tally{}}
	if c.terminal == nil {
		return shown, func() {}
	}
	for _, minion := range started.Minions {
		shown.tally[minion] = job.Pending
	}
	ctx, cancel := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for began := time.Now(); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressInterval):
			}
			var running []operator.Sighting
			if archive, ok := client.(operator.Archive); ok {
				// If the master is away, the follower says so.
				_, _ = archive.Inspect(ctx, operator.Look{JID: started.JID, Running: true}, func(seen operator.Sighting) error {
					running = append(running, seen)
					return nil
				})
			}
			shown.draw(time.Since(began), running)
		}
	})
	return shown, func() {
		cancel()
		drawing.Wait()
		shown.erase()
	}
}

// above has show print a target where the progress was.
func (p *progress) above(ended job.Target, show func(job.Target) error) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tally[ended.Minion] = ended.Outcome()
	p.erase()
	return show(ended)
}

func (p *progress) erase() {
	if p.lines > 0 {
		fmt.Fprintf(p.terminal, "\r\x1b[%dA\x1b[J", p.lines)
		p.lines = 0
	}
}

func (p *progress) draw(elapsed time.Duration, running []operator.Sighting) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	lines := []string{""}
	for _, seen := range running {
		if minion := seen.Target.Minion; p.tally[minion] == job.Pending || p.tally[minion] == job.Running {
			p.tally[minion] = job.Running
			if step := report.DescribeProgress(seen.Progress); step != "" && len(lines) <= maxSlowShown {
				lines = append(lines, "  "+minion+"  "+step)
			}
		}
	}
	lines[0] = fmt.Sprintf("%s  %s", elapsed.Round(time.Second), describeTally(p.tally))
	p.erase()
	width, _, _ := term.GetSize(int(p.terminal.Fd()))
	if width <= 1 {
		width = 80
	}
	for _, line := range lines {
		// With wrapping off, a line of wide characters still takes one row.
		fmt.Fprintf(p.terminal, "\x1b[?7l%.*s\x1b[?7h\n", width-1, strings.NewReplacer("\n", " ", "\t", " ").Replace(output.Printable(line)))
	}
	p.lines = len(lines)
}
