package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

const (
	writeBufferBytes = 64 << 10
	jsonIndent       = "  "
)

// longList is an array that is encoded an element at a time: encoding/json holds
// several copies of all that it is given at once.
type longList struct {
	// path holds the keys that lead to the array; "" is an array's first element.
	path   []string
	length int
	encode func(encoder *json.Encoder, i int) error
}

// detach cuts a list down to its first element, which keeps its place in the document.
func detach[Element any](list *[]Element, path ...string) longList {
	whole := *list
	*list = whole[:min(len(whole), 1)]
	return longList{path, len(whole), func(encoder *json.Encoder, i int) error { return encoder.Encode(&whole[i]) }}
}

// end returns where the list's last element ends in an indented document. No
// string holds a raw line break, so the margin of a line tells its depth.
func (l longList) end(document []byte) int {
	at, margin := 0, "\n"
	for _, key := range l.path {
		if margin += jsonIndent; key != "" {
			at += bytes.Index(document[at:], []byte(margin+`"`+key+`": `))
		}
	}
	return at + bytes.Index(document[at:], []byte(margin+"]"))
}

// streamJSON writes outline as if the lists, given in the order of the document,
// had not been detached from it.
func streamJSON[Outline any](w io.Writer, outline Outline, lists ...longList) error {
	var piece bytes.Buffer
	encoder := json.NewEncoder(&piece)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", jsonIndent)
	if err := encoder.Encode(outline); err != nil {
		return err
	}
	document := piece.Bytes()
	piece = bytes.Buffer{}
	out := bufio.NewWriterSize(w, writeBufferBytes) // it keeps the first error for Flush
	written := 0
	for _, list := range lists {
		if list.length < 2 {
			continue
		}
		end := list.end(document)
		_, _ = out.Write(document[written:end])
		written = end
		margin := strings.Repeat(jsonIndent, len(list.path)+1)
		encoder.SetIndent(margin, jsonIndent)
		for i := 1; i < list.length; i++ {
			piece.Reset()
			piece.WriteString(",\n" + margin)
			if err := list.encode(encoder, i); err != nil {
				return err
			}
			_, _ = out.Write(bytes.TrimSuffix(piece.Bytes(), []byte("\n")))
		}
	}
	_, _ = out.Write(document[written:])
	return out.Flush()
}
