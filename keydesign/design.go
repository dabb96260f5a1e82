package keydesign

import (
	"math"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// judgeDesign applies the rules that need more than a name.
func (l *Linter) judgeDesign(f *family, k *keyspace.Key, name *pattern.Name) {
	contract := l.contract(l.miner.Declared())
	if !k.Known.Has(keyspace.FieldsOfRow) {
		l.countUnjudged(k, contract)
	}
	if k.Known.Has(keyspace.FieldBytes) {
		l.bytes += k.Bytes
		f.largest = max(f.largest, k.Bytes)
		if f.form.traits&hasBrace != 0 {
			l.tags.add(k)
		}
	}
	if contract.Type != keyspace.TypeUnknown && k.Type != contract.Type && k.Known.Has(keyspace.FieldType) {
		f.note(wrongType, "", k)
	}
	l.judgeSize(f, k, contract)
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
	case k.Expires:
		f.expiring++
	default:
		l.judgeLastingKey(f, k, name, contract)
	}
}

func (l *Linter) countUnjudged(k *keyspace.Key, contract *Contract) {
	need := func(c check, applies bool, fields keyspace.Fields) {
		if applies && !k.Known.Has(fields) {
			l.unjudged[c]++
		}
	}
	limits := l.limitsUnder(contract)
	need(bigKey, !limits.Over(k) && !limits.Within(k), keyspace.FieldsOfRow)
	need(mixedTypes, true, keyspace.FieldType)
	need(cacheWithoutTTL, true, keyspace.FieldType|keyspace.FieldExpiry)
	need(lockWithoutTTL, true, keyspace.FieldType|keyspace.FieldExpiry)
	need(smallStrings, k.Type <= keyspace.TypeString, fieldsOfEveryKey)
	need(heavyHashTag, true, keyspace.FieldBytes)
	need(wrongType, contract.Type != keyspace.TypeUnknown, keyspace.FieldType)
	need(missingTTL, contract.requiresTTL(), keyspace.FieldExpiry)
	need(oversized, contract.MaxBytes > 0, keyspace.FieldBytes)
	need(oversized, contract.MaxLength > 0 && k.Type != keyspace.TypeModule && (contract.MaxBytes == 0 || k.Known.Has(keyspace.FieldBytes)), keyspace.FieldLength)
}

func (c *Contract) requiresTTL() bool { return c.RequireTTL != nil && *c.RequireTTL }

// limitsUnder lifts the bigkey limits that a contract replaces with its own.
func (l *Linter) limitsUnder(contract *Contract) keyspace.Limits {
	limits := l.config.Limits
	if contract.MaxBytes > 0 {
		limits.StringBytes, limits.CollectionBytes = math.MaxInt64, math.MaxInt64
	}
	if contract.MaxLength > 0 {
		limits.StringBytes, limits.Elements = math.MaxInt64, math.MaxInt64
	}
	return limits
}

func (l *Linter) judgeSize(f *family, k *keyspace.Key, contract *Contract) {
	if contract.MaxBytes > 0 || contract.MaxLength > 0 {
		times := max(timesOver(k, keyspace.FieldBytes, k.Bytes, contract.MaxBytes), timesOver(k, keyspace.FieldLength, k.Length, contract.MaxLength))
		if times > 1 {
			f.noteWeighted(oversized, "", k, times)
			return
		}
	}
	limits := l.limitsUnder(contract)
	if !limits.Over(k) {
		return
	}
	times := timesOver(k, keyspace.FieldLength, k.Length, max(1, limits.StringBytes))
	if k.Type == keyspace.TypeString && !k.Known.Has(keyspace.FieldLength) {
		times = timesOver(k, keyspace.FieldBytes, k.Bytes, max(1, limits.StringBytes))
	} else if k.Type != keyspace.TypeString {
		times = max(timesOver(k, keyspace.FieldBytes, k.Bytes, max(1, limits.CollectionBytes)), timesOver(k, keyspace.FieldLength, k.Length, max(1, limits.Elements)))
	}
	f.noteWeighted(bigKey, "", k, times)
}

// timesOver is a measure as a multiple of its limit, or 0 without one of the two.
func timesOver(k *keyspace.Key, field keyspace.Fields, measure, limit int64) float64 {
	if limit == 0 || !k.Known.Has(field) {
		return 0
	}
	return float64(measure) / float64(limit)
}

// isLock tells a lock from a record about one: it holds a token, or one holder's count.
func isLock(k *keyspace.Key) bool {
	const mostBytes = 384 // beside the name
	if k.Type == keyspace.TypeHash {
		return k.Length <= 1 && k.Known.Has(keyspace.FieldLength)
	}
	return k.Type == keyspace.TypeString && k.Bytes <= int64(len(k.Name))+mostBytes
}

// judgeLastingKey judges a key that has no TTL.
func (l *Linter) judgeLastingKey(f *family, k *keyspace.Key, name *pattern.Name, contract *Contract) {
	owner := &f.form.owner
	guess := contract.RequireTTL == nil && k.Known.Has(keyspace.FieldType)
	switch {
	case contract.requiresTTL():
		f.note(missingTTL, "", k)
	case guess && owner.Role == pattern.RoleLock:
		if isLock(k) {
			f.note(lockWithoutTTL, "", k)
		}
	case guess && owner.Role == pattern.RoleCache:
		f.note(cacheWithoutTTL, string(owner.Role), k)
	case guess && owner.Role == pattern.RoleSession:
		// Any other type lists sessions, and is not one.
		if k.Type == keyspace.TypeString || k.Type == keyspace.TypeHash || k.Type == keyspace.TypeModule {
			f.note(cacheWithoutTTL, string(owner.Role), k)
		}
	case mayBeSmallString(k, len(k.Name)) && owner.Framework == "" && k.Known.Has(fieldsOfEveryKey):
		if f.small == nil {
			f.small = new(smallTally)
		}
		f.small.add(k, name, f.form.fixedTail)
	}
}
