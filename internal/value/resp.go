package value

import (
	"math"
	"strconv"
)

// appendHeader appends "*n\r\n" or "$n\r\n".
func appendHeader(dst []byte, kind byte, n int64) []byte {
	switch {
	case n < 10:
		return append(dst, kind, '0'+byte(n), '\r', '\n')
	case n < 100:
		return append(dst, kind, '0'+byte(n/10), '0'+byte(n%10), '\r', '\n')
	}
	return append(strconv.AppendInt(append(dst, kind), n, 10), '\r', '\n')
}

func appendArg[T string | []byte](dst []byte, arg T) []byte {
	return append(append(appendHeader(dst, '$', int64(len(arg))), arg...), '\r', '\n')
}

func appendWords(dst []byte, words ...string) []byte {
	for _, word := range words {
		dst = appendArg(dst, word)
	}
	return dst
}

// appendCommand appends a whole command.
func appendCommand(dst []byte, words ...string) []byte {
	return appendWords(appendHeader(dst, '*', int64(len(words))), words...)
}

// appendStart begins a command whose key is followed by so many more arguments.
func appendStart(dst []byte, name string, key []byte, more int) []byte {
	return appendArg(appendArg(appendHeader(dst, '*', int64(2+more)), name), key)
}

func appendIntArg(dst []byte, n int64) []byte {
	var text [20]byte
	return appendArg(dst, strconv.AppendInt(text[:0], n, 10))
}

func appendIDArg(dst []byte, id ID) []byte {
	var text [41]byte
	return appendArg(dst, id.appendTo(text[:0]))
}

func appendScoreArg(dst []byte, score float64) []byte {
	var text [32]byte
	return appendArg(dst, AppendScore(text[:0], score))
}

// AppendScore appends the shortest text that a server reads as exactly score.
func AppendScore(dst []byte, score float64) []byte {
	switch {
	case math.IsInf(score, 1):
		return append(dst, "inf"...)
	case math.IsInf(score, -1):
		return append(dst, "-inf"...)
	case score != 0 && math.Abs(score) < 1<<53 && score == math.Trunc(score):
		return strconv.AppendInt(dst, int64(score), 10)
	case math.Abs(score) >= 1e-4 && math.Abs(score) < 1e17:
		return strconv.AppendFloat(dst, score, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, score, 'g', -1, 64)
}
