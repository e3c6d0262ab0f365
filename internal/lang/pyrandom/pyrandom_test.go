package pyrandom

import (
	"math/big"
	"slices"
	"testing"
)

// The wanted numbers are those of Python 3.11.
func TestSeedsGivePythonsNumbers(t *testing.T) {
	if got := New(big.NewInt(5)).Sample(10, 10); !slices.Equal(got, []int{9, 4, 5, 6, 7, 8, 0, 1, 3, 2}) {
		t.Errorf("a shuffle gave %v", got)
	}
	if got := New(big.NewInt(12345678901)).Sample(1000, 7); !slices.Equal(got, []int{968, 610, 335, 888, 393, 362, 551}) {
		t.Errorf("a sample gave %v", got)
	}
	if got := New(big.NewInt(1)).Below(1 << 40); got != 140719340484 {
		t.Errorf("a wide number was %d", got)
	}
}
