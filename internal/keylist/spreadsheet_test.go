package keylist

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

func csvOf(name string) string {
	key := keyspace.Key{Name: []byte(name), Type: keyspace.TypeHash, Known: keyspace.FieldType, Shard: &keyspace.Shard{Name: "-a b.rdb"}}
	return keyspace.RowCSVHeader + "\n" + string(new(keyspace.RowEncoder).AppendCSV(nil, &key, true)) + "\n"
}

func TestNamesThatASpreadsheetChangesStayText(t *testing.T) {
	t.Parallel()
	changed := []string{
		"00123", "007", "1e5", "12E3", "1.50", ".5", "1,000", "1.000,5", "123456789012", "4111111111111111", "(12)", "12%", "$5", "5 €",
		"1 1/2", "1/2", "3-4", "2024-01-02", "2024-01-02T10:00:00Z", "1.2.2024", "12:30", "1:2:3", "9 am", "MAR1", "SEPT2", "5-Mar",
		"Jan 5", "okt-12", "1 févr.", "2024年1月2日", "192.168.100.200", "TRUE", "false", "Wahr", "#n/a", "#REF!", "'quoted", "１２",
		"=1+1", "-5", "+1", "@a",
	}
	kept := []string{
		"0", "123", "12345678901", "user:00123", "may:5", "user1", "a1", "e5", "123:profile", "2024_01_02", "{1}:2", "may", "truth",
		"#1", "9f86d081", "it's", "1st", "ünï-1", "...",
	}
	for i, name := range append(changed, kept...) {
		rows, err := csv.NewReader(strings.NewReader(csvOf(name))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		if cell := rows[1][1]; strings.HasPrefix(cell, `"`) != (i < len(changed)) {
			t.Errorf("%s is written as %s", name, cell)
		}
		if got, err := describe(csvOf(name)); err != nil || len(got) != 1 || got[0] != name+" in 0, a hash, from -a b.rdb" {
			t.Errorf("%s came back as %q, %v", name, got, err)
		}
	}
}

func TestNamesComeBackFromCSV(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.String(), rapid.StringMatching(`[0-9eE.,:/ '"=-]{0,6}`)).Draw(t, "name")
		if got, err := describe(csvOf(name)); err != nil || fmt.Sprint(got) != "["+name+" in 0, a hash, from -a b.rdb]" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
