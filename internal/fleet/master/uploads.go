package master

import (
	"context"
	"io"
	"strconv"
	"time"

	"brine/internal/fleet/files"
	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

const (
	// uploadsBank has the time of each upload, by hash. partsBank, with a hash after it, has that file's parts, by offset.
	uploadsBank = "uploads"
	partsBank   = "upload/"
	// uploadGrace is how long an upload is kept without a job.
	uploadGrace = 10 * time.Minute
)

// uploads holds the files that operators attach to jobs.
type uploads struct {
	local files.Blobs
	// shared is nil outside a cluster.
	shared *sqlstore.Store
}

func (u uploads) add(ctx context.Context, content io.Reader) (string, error) {
	hash, err := u.local.Add(content)
	if err != nil || u.shared == nil {
		return hash, err
	}
	for offset := int64(0); ; {
		part, err := u.local.Part(hash, offset)
		if err != nil || len(part) == 0 {
			return hash, err
		}
		now, _ := job.Pack(time.Now())
		err = u.shared.Save(ctx, sqlstore.Record{Bank: uploadsBank, Name: hash, Data: now},
			sqlstore.Record{Bank: partsBank + hash, Name: strconv.FormatInt(offset, 10), Data: part})
		if err != nil {
			return "", err
		}
		offset += int64(len(part))
	}
}

func (u uploads) part(ctx context.Context, hash string, offset int64) ([]byte, error) {
	part, err := u.local.Part(hash, offset)
	if len(part) > 0 || err != nil || u.shared == nil {
		return part, err
	}
	return u.shared.Record(ctx, partsBank+hash, strconv.FormatInt(offset, 10))
}

func (u uploads) sweep(ctx context.Context, wanted func(hash string) bool) error {
	u.local.Sweep(uploadGrace, wanted)
	if u.shared == nil {
		return nil
	}
	all, err := u.shared.Records(ctx, uploadsBank)
	for hash, packed := range all {
		if added, _ := job.Unpack[time.Time](packed); err != nil || time.Since(added) < uploadGrace || wanted(hash) {
			continue
		}
		if err = u.shared.RemoveBank(ctx, partsBank+hash); err == nil {
			err = u.shared.Save(ctx, sqlstore.Record{Bank: uploadsBank, Name: hash})
		}
	}
	return err
}
