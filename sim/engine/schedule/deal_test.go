package schedule

import "testing"

func TestDealerLeavesNoCombinationOutForLong(t *testing.T) {
	digits := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	for _, first := range []uint64{0, 1, 123_456_789, 1 << 63} {
		var last [100]uint64 // How many seeds had gone by when each combination last came up.
		for n := uint64(1); n <= 5000; n++ {
			dealer := NewDealer(first + n)
			last[10*Deal(dealer, digits...)+Deal(dealer, digits...)] = n
			for combination, at := range last {
				if n-at > 190 {
					t.Fatalf("from seed %d on, the combination %d did not come up for 190 seeds", first+at, combination)
				}
			}
		}
	}
}
