package serverinfo

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// guessablePasswords are those of the sample redis.conf and of tutorials, which scanners try first.
var guessablePasswords = []string{"foobared", "redis", "password", "changeme", "admin", "root", "123456"}

// notePassword follows the ACL rules that add or remove a guessable password.
func (u *User) notePassword(rule string) {
	if rule == "" {
		return
	}
	var which int
	switch rule[0] {
	case '>', '<':
		which = slices.Index(guessablePasswords, rule[1:])
	case '#', '!':
		which = slices.IndexFunc(guessablePasswords, func(password string) bool {
			sum := sha256.Sum256([]byte(password))
			return hex.EncodeToString(sum[:]) == rule[1:]
		})
	default:
		return
	}
	switch {
	case which < 0:
	case rule[0] == '>' || rule[0] == '#':
		u.guessable |= 1 << which
	default:
		u.guessable &^= 1 << which
	}
}

// Guessable reports whether one of the user's passwords is among those that attackers try first.
func (u *User) Guessable() bool { return u.guessable != 0 }
