package filter

import (
	"cmp"
	secure "crypto/rand"
	"encoding/base64"
	"fmt"
	"math/big"
	"math/rand/v2"

	"brine/internal/lang/digest"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/pyrandom"
	"brine/internal/lang/value"
)

func randomFilters() py.Table {
	return py.Table{
		"random_hash": randomHash, "rand_str": randomHash, "random_str": randomText,
		"random_sample":  func(c *py.Call) Value { return sample(c, c.Int("size")) },
		"random_shuffle": func(c *py.Call) Value { return sample(c, length(c.Self)) },
		"gen_mac": func(c *py.Call) Value {
			return fmt.Sprintf("%s:%02X:%02X:%02X", value.Str(c.Self), rand.IntN(256), rand.IntN(256), rand.IntN(256))
		},
	}
}

func randomHash(c *py.Call) Value {
	highest, ok := py.Big(c.Self)
	if !ok || highest.Sign() < 0 {
		py.Fail("%s needs an integer that is not negative", c.Name)
	}
	number := py.Must(secure.Int(secure.Reader, new(big.Int).Add(highest, big.NewInt(1))))
	return py.Must(digest.Hex(cmp.Or(c.TextOr("hash_type", ""), "md5"), number.String()))
}

func randomText(c *py.Call) Value {
	data := make([]byte, py.CheckText(max(py.NeedInt(c.Self), 0)))
	py.Must(secure.Read(data))
	return base64.StdEncoding.EncodeToString(data)[:len(data)]
}

func sample(c *py.Call, size int) Value {
	items := py.Items(c.Self)
	if size < 0 || size > len(items) {
		py.Fail("cannot pick %d of %d items", size, len(items))
	}
	generator := pyrandom.New(big.NewInt(rand.Int64()))
	if seed := c.ValueOr("seed", nil); seed != nil {
		generator = pyrandom.FromText(py.Must(digest.Hex("sha512", c.NeedBytes(seed))))
	}
	return mapItems(generator.Sample(len(items), size), func(index int) Value { return items[index] })
}
