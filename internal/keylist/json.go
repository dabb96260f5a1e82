package keylist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"redisops/internal/keyspace"
)

// newestSchema is the latest report layout whose key rows this reader knows.
const newestSchema = 1

type jsonRow struct {
	Key      *string `json:"key"`
	DB       *int    `json:"db"`
	Big      *bool   `json:"big"`
	Redacted bool    `json:"redacted"`
	Type     string  `json:"type"`
	Source   string  `json:"source"`
}

// jsonValue is a key row, or a report if it has a schema.
type jsonValue struct {
	jsonRow
	Schema int        `json:"schema"`
	Keys   *[]jsonRow `json:"keys"`
}

// readJSON reads any sequence of reports, rows and arrays of rows, so that it
// also takes what jq selects from a report.
func readJSON(text io.Reader, take func(Row) error) error {
	limited := &io.LimitedReader{R: text}
	decoder := json.NewDecoder(limited)
	for number := 1; ; number++ {
		limited.N = maxJSONBytes
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		switch {
		case limited.N <= 0:
			return tooLong(fmt.Sprint("JSON value ", number), maxJSONBytes)
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("JSON value %d is cut short; write the list again", number)
		case err == nil:
			err = takeValue(raw, take)
		}
		if err != nil {
			return fmt.Errorf("JSON value %d: %w", number, err)
		}
	}
}

func takeValue(raw json.RawMessage, take func(Row) error) error {
	if raw[0] == '[' {
		var rows []jsonRow
		if err := json.Unmarshal(raw, &rows); err != nil {
			return err
		}
		return takeRows(rows, false, take)
	}
	var value jsonValue
	err := json.Unmarshal(raw, &value)
	switch {
	case value.Schema > newestSchema:
		return fmt.Errorf("the report has schema %d and this program knows %d; use a newer redisops", value.Schema, newestSchema)
	case value.Redacted:
		return errRedacted
	case err != nil:
		return err
	case value.Keys != nil:
		return takeRows(*value.Keys, true, take)
	case value.Schema > 0:
		return errors.New("this report lists no keys; give the output of `redisops keys` or `redisops bigkeys`")
	}
	return takeRows([]jsonRow{value.jsonRow}, false, take)
}

// takeRows passes rows on. In a report, a row without a mark is not big.
func takeRows(rows []jsonRow, inReport bool, take func(Row) error) error {
	for _, listed := range rows {
		if listed.Redacted {
			return errRedacted
		}
		if listed.Key == nil || *listed.Key == "" {
			return errors.New(`a row has no "key"; if this is a list of plain names, put the first in double quotes`)
		}
		name, err := keyspace.ParseName(*listed.Key)
		if err != nil {
			return err
		}
		row := Row{Name: name, NotBig: inReport, Type: listedType(listed.Type), Source: listedSource(listed.Source)}
		if listed.Big != nil {
			row.NotBig = !*listed.Big
		}
		if listed.DB != nil {
			if row.DB, row.HasDB = *listed.DB, true; row.DB < 0 {
				return fmt.Errorf("db is %d, which is not a database number", row.DB)
			}
		}
		if err := take(row); err != nil {
			return err
		}
	}
	return nil
}
