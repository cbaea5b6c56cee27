package lb

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
)

// pool is a config with its backends' states. An update replaces the whole pool.
type pool struct {
	Config
	members []member
}

type member struct {
	Backend
	*state
}

// state is the part of a backend that is kept across config updates.
type state struct {
	health      atomic.Pointer[health]
	connections atomic.Int64
}

type health struct {
	up    bool
	since time.Time
	err   error
}

// withConfig returns a new pool for cfg. Backends that are also in p keep their state.
func (p *pool) withConfig(cfg Config) *pool {
	known := map[Backend]*state{}
	for _, m := range p.members {
		known[Backend{Name: m.Name, Address: m.Address}] = m.state
	}
	if cfg.Interval <= 0 {
		cfg.Interval = time.Second
	}
	next := &pool{Config: cfg}
	for _, backend := range cfg.Backends {
		s := known[Backend{Name: backend.Name, Address: backend.Address}]
		if s == nil {
			s = new(state)
			s.health.Store(&health{since: time.Now()})
		}
		next.members = append(next.members, member{backend, s})
	}
	return next
}

// candidates lists the backends that are up, in the order to try them.
func (p *pool) candidates(client netip.Addr, turn uint64) []member {
	var regular, backups []member
	for _, m := range p.members {
		switch {
		case !m.health.Load().up:
		case m.Backup:
			backups = append(backups, m)
		default:
			regular = append(regular, m)
		}
	}
	return append(p.order(regular, client, turn), p.order(backups, client, turn)...)
}

func (p *pool) order(members []member, client netip.Addr, turn uint64) []member {
	if len(members) < 2 {
		return members
	}
	if p.BySource {
		slices.SortFunc(members, func(a, b member) int { return cmp.Compare(rank(client, a.Address), rank(client, b.Address)) })
		return members
	}
	first := turn % uint64(len(members))
	return slices.Concat(members[first:], members[:first])
}

// rank is a rendezvous hash: when a backend is added or removed, only its own clients move.
func rank(client netip.Addr, backend netip.AddrPort) uint64 {
	from := client.As16()
	to := backend.Addr().As16()
	var pair [34]byte
	copy(pair[:], from[:])
	copy(pair[16:], to[:])
	binary.BigEndian.PutUint16(pair[32:], backend.Port())
	sum := sha256.Sum256(pair[:])
	return binary.BigEndian.Uint64(sum[:])
}
