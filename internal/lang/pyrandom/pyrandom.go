// Package pyrandom gives the numbers that Python's random module gives for a seed, so that
// a seeded choice, such as a machine's minute in a crontab, stays what it was under Salt.
package pyrandom

import (
	"crypto/sha512"
	"math"
	"math/big"
	"math/bits"
)

// The sizes of the Mersenne Twister, MT19937.
const (
	stateSize = 624
	shift     = 397
)

// Random is a seeded generator. It is not for secrets.
type Random struct {
	state [stateSize]uint32
	next  int
}

// New is random.Random(seed).
func New(seed *big.Int) *Random {
	key := make([]uint32, max((seed.BitLen()+31)/32, 1))
	for i, rest := 0, new(big.Int).Abs(seed); i < len(key); i++ {
		key[i] = uint32(rest.Uint64())
		rest.Rsh(rest, 32)
	}
	r := &Random{}
	r.state[0] = 19650218
	spread := func(i int) uint32 { return r.state[i-1] ^ r.state[i-1]>>30 }
	for i := 1; i < stateSize; i++ {
		r.state[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	mix := func(factor, addend uint32) {
		r.state[i] = (r.state[i] ^ spread(i)*factor) + addend
		i++
		if i == stateSize {
			r.state[0] = r.state[stateSize-1]
			i = 1
		}
	}
	for round := range max(stateSize, len(key)) {
		mix(1664525, key[round%len(key)]+uint32(round%len(key)))
	}
	for range stateSize - 1 {
		mix(1566083941, -uint32(i))
	}
	r.state[0] = 1 << 31
	return r
}

// FromText is random.Random(text).
func FromText(text string) *Random {
	sum := sha512.Sum512([]byte(text))
	return New(new(big.Int).SetBytes(append([]byte(text), sum[:]...)))
}

func (r *Random) word() uint32 {
	i := r.next
	r.next = (i + 1) % stateSize
	joined := r.state[i]&(1<<31) | r.state[r.next]&(1<<31-1)
	word := r.state[(i+shift)%stateSize] ^ joined>>1 ^ joined&1*0x9908b0df
	r.state[i] = word
	word ^= word >> 11
	word ^= word << 7 & 0x9d2c5680
	word ^= word << 15 & 0xefc60000
	return word ^ word>>18
}

// Below is randrange(limit), for a limit above 0.
func (r *Random) Below(limit int) int {
	size := bits.Len(uint(limit))
	for {
		var number uint64
		for filled := 0; filled < size; filled += 32 {
			number |= uint64(r.word()>>max(32-(size-filled), 0)) << filled
		}
		if number < uint64(limit) {
			return int(number)
		}
	}
}

// Sample is sample(range(population), count), for a count from 0 to population.
func (r *Random) Sample(population, count int) []int {
	// Python draws from a shrinking pool when the population is small, and otherwise redraws repeats.
	small := 21.0
	if count > 5 {
		small += math.Pow(4, math.Ceil(math.Log(float64(3*count))/math.Log(4)))
	}
	picked := make([]int, 0, count)
	moved := map[int]int{}
	at := func(index int) int {
		if other, ok := moved[index]; ok {
			return other
		}
		return index
	}
	for len(picked) < count {
		if left := population - len(picked); float64(population) <= small {
			index := r.Below(left)
			picked = append(picked, at(index))
			moved[index] = at(left - 1)
		} else if index := r.Below(population); at(index) == index {
			picked = append(picked, index)
			moved[index] = -1
		}
	}
	return picked
}
