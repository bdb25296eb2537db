package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// canonical writes what Python writes for json.dumps(x, sort_keys=True, separators=(",", ":")).
// The value must have been decoded with UseNumber.
func canonical(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, quote(name)+":"+canonical(value[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case string:
		return quote(value)
	case json.Number:
		return number(value)
	case bool:
		return strconv.FormatBool(value)
	default:
		return "null"
	}
}

var shortEscapes = map[uint16]string{
	'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`,
}

func quote(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if escape, found := shortEscapes[unit]; found {
			out.WriteString(escape)
		} else if ' ' <= unit && unit <= '~' {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return `"` + out.String() + `"`
}

// number keeps every digit of an integer. Any other number is a double, in its shortest form.
func number(spelling json.Number) string {
	if spelling == "-0" {
		return "0"
	}
	if !strings.ContainsAny(spelling.String(), ".eE") {
		return spelling.String()
	}
	value, _ := spelling.Float64() // the service has already refused one that overflows
	if size := math.Abs(value); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(value, 'e', -1, 64)
	}
	if value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
