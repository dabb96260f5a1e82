package journal

// Tally counts what became of keys.
type Tally struct {
	// Keys, Elements and Bytes are what was deleted.
	Keys     int64 `json:"keys"`
	Elements int64 `json:"elements"`
	Bytes    int64 `json:"bytes"`
	// Unsized and Uncounted are the keys whose size or length was not known.
	Unsized   int64 `json:"unsized,omitempty"`
	Uncounted int64 `json:"uncounted,omitempty"`
	Estimated bool  `json:"estimated,omitempty"`
	Missing   int64 `json:"missing,omitempty"`
	// Spared no longer met the job's conditions.
	Spared  int64 `json:"spared,omitempty"`
	PutBack int64 `json:"put_back,omitempty"`
	// Unlisted counts the keys left alone after the list of them was full.
	Unlisted int64 `json:"unlisted,omitempty"`
}

// Count adds a whole key.
func (y *Tally) Count(t *Target) { y.count(t, 1) }

// Uncount takes a key off again.
func (y *Tally) Uncount(t *Target) { y.count(t, -1) }

func (y *Tally) count(t *Target, sign int64) {
	y.Keys += sign
	y.Elements += sign * t.Elements()
	y.Bytes += sign * max(0, t.Bytes)
	y.Estimated = y.Estimated || t.Estimated
	if t.Bytes == Unknown {
		y.Unsized += sign
	}
	if t.Length == Unknown && IsCollection(t.Type) {
		y.Uncounted += sign
	}
}

// Add adds another tally.
func (y *Tally) Add(other Tally) {
	y.Keys += other.Keys
	y.Elements += other.Elements
	y.Bytes += other.Bytes
	y.Unsized += other.Unsized
	y.Uncounted += other.Uncounted
	y.Estimated = y.Estimated || other.Estimated
	y.Missing += other.Missing
	y.Spared += other.Spared
	y.PutBack += other.PutBack
	y.Unlisted += other.Unlisted
}
