package bus

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"
)

// Stream returns a link over a pair of byte streams, such as those of an SSH session. The link ends when
// either stream does. A request waits for its answer as long as it takes, since no message is ever lost.
func Stream(from io.Reader, to io.Writer, maxBody int, handler Handler) *Link {
	var writing sync.Mutex
	var link *Link
	link = newLink(func(data []byte) error {
		writing.Lock()
		defer writing.Unlock()
		_, err := to.Write(append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(data)), uint32(len(data))), data...))
		if err != nil {
			link.cancel(ErrClosed)
			return ErrClosed
		}
		return nil
	}, maxBody)
	link.handler = handler
	link.patience = math.MaxInt64
	go func() { link.cancel(link.readStream(bufio.NewReaderSize(from, 32<<10))) }()
	return link
}

func (l *Link) readStream(from io.Reader) error {
	const maxFrame = MaxInline + 64<<10
	var header [4]byte
	for {
		if _, err := io.ReadFull(from, header[:]); err != nil {
			return ErrClosed
		}
		size := binary.BigEndian.Uint32(header[:])
		if size > maxFrame {
			return fmt.Errorf("%w: something other than Brine wrote to it", ErrClosed)
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(from, data); err != nil {
			return ErrClosed
		}
		l.receive(data)
	}
}
