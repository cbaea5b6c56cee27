package dns

import (
	"bytes"
	"net/netip"
)

const (
	// idSize is the length of the ID at the start of a message.
	idSize = 2
	// maxRecentReplies and maxRecentQuerySize keep the stored queries and replies under one MiB.
	maxRecentReplies   = 512
	maxRecentQuerySize = 512
)

// recentReplies stores the packed replies to UDP queries that were answered from the zone, because nodes ask for the same
// few names all the time. It never stores an upstream server's answer. Only one goroutine may use it.
type recentReplies struct {
	// settings produced the stored replies, which are invalid for any other settings.
	settings *settings
	replies  map[recentQuery]recentReply
}

// recentQuery is everything besides the settings that a reply depends on.
type recentQuery struct {
	withoutID  string
	fromSubnet bool
}

type recentReply struct {
	withoutID []byte
	summary   Query
}

// repeat calls OnQuery and returns the stored reply to a query, or returns nil if there is none. The reply overwrites the
// query.
func (r *recentReplies) repeat(current *settings, query []byte, client netip.Addr) []byte {
	if r.settings != current || len(query) < headerSize {
		return nil
	}
	reply, found := r.replies[recentQuery{string(query[idSize:]), current.Subnet.Contains(client)}]
	if !found {
		return nil
	}
	reply.summary.Client = client
	current.report(reply.summary)
	return append(query[:idSize], reply.withoutID...)
}

// add stores the reply of a finished exchange. If there is no room, it first forgets all other replies.
func (r *recentReplies) add(x *exchange, query, reply []byte) {
	if x.forwarded || len(query) > maxRecentQuerySize || len(reply) < headerSize || mayPointAtID(query) {
		return
	}
	if r.settings != x.settings || len(r.replies) == maxRecentReplies {
		r.settings = x.settings
		r.replies = map[recentQuery]recentReply{}
	}
	key := recentQuery{string(query[idSize:]), x.settings.Subnet.Contains(x.client)}
	r.replies[key] = recentReply{reply[idSize:], x.summary()}
}

// mayPointAtID reports whether a query may contain a compressed name that is read from the ID. The reply to such a query
// depends on the ID.
func mayPointAtID(query []byte) bool {
	return bytes.Contains(query[idSize:], []byte{0xc0, 0}) || bytes.Contains(query[idSize:], []byte{0xc0, 1})
}
