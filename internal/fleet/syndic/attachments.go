package syndic

import (
	"errors"
	"io"

	"brine/internal/fleet/wire"
)

// bringDown gives the master below a file that is attached to a group's job above.
func (s *syndic) bringDown(of wire.Group, hash string) error {
	content, filling := io.Pipe()
	defer content.Close()
	go func() {
		query := wire.GroupUpload{Group: of, Hash: hash}
		for {
			part, err := wire.GetGroupUpload.Ask(s.ctx, s.above, query)
			if err == nil && len(part) > 0 {
				_, err = filling.Write(part)
			}
			query.Offset += int64(len(part))
			if err != nil || len(part) == 0 {
				filling.CloseWithError(err)
				return
			}
			// A large file must not leave the group silent.
			_, _ = wire.BeatAll.Ask(s.ctx, s.above, of)
		}
	}()
	stored, err := s.below.Upload(s.ctx, content)
	if err == nil && stored != hash {
		return errors.New("the master above no longer has it")
	}
	return err
}
