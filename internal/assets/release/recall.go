package release

import (
	"cmp"
	"context"
	"os"
	"time"
)

// lookupTimeout limits a channel lookup when there is a remembered release to fall back to.
const lookupTimeout = 10 * time.Second

func (s *Store) channelKey(spec string) string {
	return digest("channel " + cmp.Or(normalise(spec), "stable") + " " + s.BaseURL)
}

// Remember records which release was downloaded in advance for a channel, in v1/channels.
func (s *Store) Remember(ctx context.Context, spec, name string) error {
	key := s.channelKey(spec)
	return s.withEntry(ctx, key, func(e *entry) error {
		if err := os.WriteFile(e.staged(), []byte(name), 0o600); err != nil {
			return err
		}
		return e.publish(s.path("channels", key), 0o644)
	})
}

// ResolveOrRecall is like Resolve, but returns the remembered release if the lookup fails.
func (s *Store) ResolveOrRecall(ctx context.Context, spec string) (_ Release, recalled bool, _ error) {
	name, _ := os.ReadFile(s.path("channels", s.channelKey(spec)))
	remembered, known := parseName(string(name))
	if !known {
		resolved, err := s.Resolve(ctx, spec)
		return resolved, false, err
	}
	limited, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	resolved, err := s.Resolve(limited, spec)
	if err == nil || ctx.Err() != nil {
		return resolved, false, err
	}
	return remembered, true, nil
}
