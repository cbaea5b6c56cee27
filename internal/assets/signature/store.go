package signature

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/internal/assets/webclient"
)

// store is a place that has signatures. Its String contains no credentials.
type store interface {
	// read returns a file of the store. If the store has no such file, the error is fs.ErrNotExist.
	read(ctx context.Context, name string) ([]byte, error)
	fmt.Stringer
}

// openStore returns the store at an http or https URL, or in a directory.
func openStore(location string) (store, error) {
	path := strings.TrimPrefix(location, "file://")
	if filepath.IsAbs(path) {
		return directory(path), nil
	}
	base, err := url.Parse(strings.TrimSpace(location))
	if err != nil || base.Host == "" {
		// The location is not shown, because any part of an invalid URL could be a password.
		return nil, errors.New("the URL of a signature store is not valid")
	}
	return website{base}, nil
}

// fileName returns the path of a signature within a store. The first signature has the number 1.
func fileName(digest string, number int) string {
	return fmt.Sprintf("%s/signature-%d", strings.Replace(digest, ":", "=", 1), number)
}

type directory string

func (d directory) String() string { return string(d) }

func (d directory) read(_ context.Context, name string) ([]byte, error) {
	path := filepath.Join(string(d), name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSize))
}

type website struct{ base *url.URL }

func (w website) String() string {
	return (&url.URL{Scheme: w.base.Scheme, Host: w.base.Host, Path: w.base.Path}).String()
}

func (w website) read(ctx context.Context, name string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.base.JoinPath(name).String(), nil)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	request.Header.Set("User-Agent", "upikit")
	client := webclient.New()
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return nil, fs.ErrNotExist
	case status != http.StatusOK:
		return nil, fmt.Errorf("the server returned %d %s", status, http.StatusText(status))
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxSize))
	// A signature is binary. Text comes from a proxy or a login page, and says nothing about the release.
	if len(data) > 0 && strings.HasPrefix(http.DetectContentType(data), "text/") {
		return nil, errors.New("the server returned a web page or other text instead of a signature")
	}
	return data, err
}
