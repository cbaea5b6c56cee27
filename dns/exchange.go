package dns

import (
	"net/netip"

	"github.com/miekg/dns"
)

const (
	headerSize = 12
	// ednsSize fits in one packet on any network path. CoreDNS requests the same size in OpenShift.
	ednsSize = 1232
)

// exchange is one query and the reply that is being built for it.
type exchange struct {
	settings     *settings
	network      string
	client       netip.Addr
	query, reply dns.Msg
	// forwarded is true if the reply must come from an upstream server. err is set if forwarding failed.
	forwarded bool
	err       error
	// upstreamName is the name to forward: the question's name, or the target of the aliases that are already in the reply.
	upstreamName string
}

// startExchange parses a query, and either answers it locally or marks it for forwarding. It returns nil for a
// packet that must not get a reply.
func (s *settings) startExchange(packet []byte, network string, client netip.AddrPort) *exchange {
	x := &exchange{settings: s, network: network, client: client.Addr().Unmap()}
	err := x.query.Unpack(packet)
	if len(packet) < headerSize || x.query.Response {
		return nil
	}
	if err != nil || len(x.query.Question) != 1 {
		x.query = dns.Msg{MsgHdr: x.query.MsgHdr}
		x.reply.SetRcode(&x.query, dns.RcodeFormatError)
		return x
	}
	x.reply.SetReply(&x.query)
	x.reply.RecursionAvailable = s.Subnet.Contains(x.client)
	q := x.query.Question[0]
	edns := x.query.IsEdns0()
	switch {
	case x.query.Opcode != dns.OpcodeQuery:
		x.reply.Rcode = dns.RcodeNotImplemented
	case edns != nil && edns.Version() != 0:
		x.reply.Rcode = dns.RcodeBadVers
	case q.Qclass != dns.ClassINET, q.Qtype == dns.TypeAXFR, q.Qtype == dns.TypeIXFR:
		x.reply.Rcode = dns.RcodeRefused
	default:
		x.answerLocally(q)
	}
	return x
}

// answerLocally answers from the zone, and marks the exchange for forwarding if the answer depends on another name. A
// client that may not query other names gets an alias without the records of its target.
func (x *exchange) answerLocally(q dns.Question) {
	x.upstreamName = x.settings.zone.answer(&x.reply, q)
	switch {
	case x.upstreamName == "":
	case x.reply.RecursionAvailable:
		x.forwarded = true
	case len(x.reply.Answer) == 0:
		x.reply.Rcode = dns.RcodeRefused
	}
}

// finish calls OnQuery and returns the packed reply, truncated to the size that the client accepts.
func (x *exchange) finish() []byte {
	if x.err != nil {
		x.reply.Rcode = dns.RcodeServerFailure
		x.reply.Authoritative = false
		x.reply.Answer = nil
	}
	size := dns.MinMsgSize
	if edns := x.query.IsEdns0(); edns != nil {
		x.reply.SetEdns0(ednsSize, edns.Do())
		size = min(int(edns.UDPSize()), ednsSize)
	}
	if x.network == "tcp" {
		size = dns.MaxMsgSize
	}
	x.reply.Truncate(size)
	packet, err := x.reply.Pack()
	if err != nil {
		x.reply = *new(dns.Msg).SetRcode(&x.query, dns.RcodeServerFailure)
		packet, _ = x.reply.Pack()
	}
	x.settings.report(x.summary())
	return packet
}

// summary describes the finished exchange for OnQuery. It is empty if the query has no valid question.
func (x *exchange) summary() Query {
	if len(x.query.Question) != 1 {
		return Query{}
	}
	q := x.query.Question[0]
	return Query{Client: x.client, Name: q.Name, Type: dns.Type(q.Qtype).String(), Result: dns.RcodeToString[x.reply.Rcode], Forwarded: x.forwarded, Err: x.err}
}

// report calls OnQuery, unless the query is empty.
func (s *settings) report(q Query) {
	if s.OnQuery != nil && q.Name != "" {
		s.OnQuery(q)
	}
}
