package statuspage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
)

func newHTML() func(view) ([]byte, error) {
	page := template.Must(template.New("page.html").Funcs(template.FuncMap{
		"label": label, "clip": clip,
		"took":  func(seconds float64) string { return formatStepDuration(time.Duration(seconds * float64(time.Second))) },
		"clock": func(t time.Time) string { return t.Local().Format(time.TimeOnly) },
	}).ParseFS(files, "templates/*.html"))
	return func(v view) ([]byte, error) {
		var out bytes.Buffer
		err := page.Execute(&out, v)
		return escapeNonGraphic(out.Bytes(), func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }), err
	}
}

func asJSON(v view) ([]byte, error) {
	data, err := json.MarshalIndent(v, "", "  ")
	return escapeNonGraphic(append(data, '\n'), func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}), err
}

// escapeNonGraphic escapes the characters that the HTML and JSON encoders do not: those that change the text
// direction in a browser, or control the terminal of someone who uses curl.
func escapeNonGraphic(document []byte, escape func(rune) string) []byte {
	out := bytes.NewBuffer(make([]byte, 0, len(document)))
	for _, r := range string(document) {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(escape(r))
		}
	}
	return out.Bytes()
}

// Age formats the time since t. It uses the services' clock, which produced the timestamps, not the viewer's.
func (v view) Age(t time.Time) string { return formatDuration(v.Now.Sub(t)) }

func formatDuration(d time.Duration) string {
	switch seconds := int(max(0, d).Seconds()); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm\u00a0%02ds", seconds/60, seconds%60)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh\u00a0%02dm", seconds/3600, seconds/60%60)
	default:
		return fmt.Sprintf("%d\u00a0days", seconds/86400)
	}
}

func formatStepDuration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(0, d).Seconds())
	}
	return formatDuration(d)
}

// clip truncates a long message, so that it does not push the rest of the page off the screen.
func clip(text string) string {
	const maxRunes = 300
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}
