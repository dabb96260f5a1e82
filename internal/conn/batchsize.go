package conn

import "time"

const (
	// BatchTarget is how long one batch should hold the server.
	BatchTarget = 1200 * time.Microsecond
	// MeasureTarget is that for a batch of questions about keys. It leaves room for the SCAN that travels with each.
	MeasureTarget = 800 * time.Microsecond
)

// BatchSize finds how many items make a batch that holds the server for 1-2 ms.
type BatchSize struct {
	size, most int
	target     time.Duration
}

// NewBatchSize starts at first, which should be small because nothing is known
// yet about the items' weight, and never exceeds most.
func NewBatchSize(first, most int) *BatchSize {
	return NewBatchSizeFor(first, most, BatchTarget)
}

// NewBatchSizeFor is [NewBatchSize] for batches that hold the server for target.
func NewBatchSizeFor(first, most int, target time.Duration) *BatchSize {
	return &BatchSize{size: max(1, min(first, most)), most: most, target: target}
}

// Next is the size for the next batch, at least 1.
func (b *BatchSize) Next() int { return b.size }

// Observe learns from a batch of n items. The size falls at once to what would
// have fitted, and at most doubles.
func (b *BatchSize) Observe(n int, took time.Duration) {
	if n == 0 {
		return
	}
	fits := int(min(float64(n)*float64(b.target)/float64(max(took, 1)), float64(b.most)))
	if took <= b.target {
		// A short batch is mostly overhead, and no reason to shrink.
		fits = max(min(fits, 2*n), b.size)
	}
	b.size = max(1, min(fits, 2*b.size))
}
