package value

import "redisops/internal/keyspace"

// PassedTTLs is a [Sink] that deals with keys and hash fields whose time is up,
// and passes everything else to the sink inside it.
type PassedTTLs struct {
	Sink
	// Now is in Unix milliseconds.
	Now int64
	// Revive passes them on without their TTL, instead of dropping them.
	Revive bool
	// Keys and Fields count those whose time was up, in keys that ended. A hash
	// whose fields are all dropped counts as a key. Passed counts the keys passed on.
	// Members are to sets what Fields are to hashes.
	Keys, Fields, Members, Passed int64

	key keyspace.Key
	// expired, isSet, fields and kept describe the current key.
	expired, isSet bool
	fields, kept   int64
}

// BeginKey implements [Sink].
func (p *PassedTTLs) BeginKey(k *keyspace.Key) error {
	p.expired, p.fields, p.kept = k.Expires && k.ExpiresAt <= p.Now, 0, 0
	p.isSet = k.Type == keyspace.TypeSet
	if !p.expired {
		return p.Sink.BeginKey(k)
	}
	p.key = *k
	p.key.Expires = false
	return p.Sink.BeginKey(&p.key)
}

// Element implements [Sink].
func (p *PassedTTLs) Element(e *Element) error {
	if e.ExpiresAt != 0 && e.ExpiresAt <= p.Now {
		if p.fields++; !p.Revive {
			return nil
		}
		e = &Element{Name: e.Name, Value: e.Value}
	}
	p.kept++
	return p.Sink.Element(e)
}

// EndKey implements [Sink].
func (p *PassedTTLs) EndKey() error {
	if p.expired || p.fields > 0 && p.kept == 0 {
		if p.Keys++; !p.Revive {
			p.AbandonKey()
			return nil
		}
	}
	if p.isSet {
		p.Members += p.fields
	} else {
		p.Fields += p.fields
	}
	p.Passed++
	return p.Sink.EndKey()
}
