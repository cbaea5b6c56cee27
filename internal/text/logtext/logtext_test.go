package logtext

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/secrets"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestWriterCleansLinesThatArriveInPieces(t *testing.T) {
	var got []string
	w := NewWriter(secrets.New("swordfish"), func(line string) error { got = append(got, line); return nil })
	for _, piece := range []string{
		"a swo", "rd\x1b[1mfish\r\n\n", "\x1b]0;title\x07\x1b[2Jb\rc\b\u202e\xff\té\n",
		strings.Repeat("x", maxLineBytes), "yy", "z\n", "login: ",
	} {
		_, _ = w.Write([]byte(piece))
	}
	_ = w.Flush()
	if want := []string{"a [redacted]", "", "b c\\u0008\\u202e\uFFFD\té", omittedLine, "login: "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShowReadsTheTailAcrossRotatedFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write(t, path+".1", "one\n")
	write(t, path+".0", "-----BEGIN PRIVATE KEY-----\n")
	write(t, path, "abcd\nlast.")
	for tail, want := range map[int]string{-1: "one|[redacted]|[redacted]|last.|", 0: "", 2: "[redacted]|last.|"} {
		got := ""
		err := Show(t.Context(), path, View{Tail: tail}, secrets.New(), func(line string) error { got += line + "|"; return nil })
		if err != nil || got != want {
			t.Errorf("tail %d: %q, %v", tail, got, err)
		}
	}
}

func TestFollowSurvivesRotationAndTruncation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write(t, path, "old\nfirst\nhalf ")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	err := Show(ctx, path, View{Tail: 1, Follow: true}, secrets.New(), func(line string) error {
		got = append(got, line)
		switch len(got) {
		case 1:
			defer write(t, path, "and half\n")
			return os.Rename(path, path+".0")
		case 2:
			write(t, path, "cut\n")
		default:
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || !slices.Equal(got, []string{"first", "half and half", "cut"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadTailKeepsWholeLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write(t, path+".0", "zero\n")
	write(t, path, "one\ntwo\n")
	for limit, want := range map[int]string{3: "", 4: "two\n", 7: "two\n", 8: "one\ntwo\n", 12: "one\ntwo\n", 13: "zero\none\ntwo\n"} {
		if got, err := ReadTail(path, limit); err != nil || string(got) != want {
			t.Errorf("limit %d: %q, %v", limit, got, err)
		}
	}
}
